"""Where the speech is in a recording, and how good it is."""
