"""From voiceprints and a recording to a name or "unknown"."""
