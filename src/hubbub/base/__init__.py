"""Small things with no knowledge of speech, each in a file named for its job."""
