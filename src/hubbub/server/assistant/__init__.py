"""hubbub between a voice assistant, such as Home Assistant, and its Wyoming speech-to-text server."""
