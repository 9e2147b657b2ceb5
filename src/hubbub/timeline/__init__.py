"""Who spoke when, in recordings and in live audio."""
