"""Sizes past which hubbub refuses at once. Each lies well above real use; docs/limits.md lists them."""

MOST_HOURS = 48
MOST_HOURS_IN_MEMORY = 2
MOST_GAP_HOURS = 3
MOST_CHANNELS = 64
LOWEST_RATE = 2_000
HIGHEST_RATE = 768_000
LONGEST_NAME = 200
MOST_TABLE_BYTES = 256 << 20
MOST_UPLOAD_BYTES = 2 << 30
MOST_QUEUED_REQUESTS = 256
MOST_LIVE_CONNECTIONS = 16
MOST_LIVE_MESSAGE_BYTES = 4 << 20
MOST_UTTERANCE_BYTES = 32 << 20
WIDEST_SNR = 100

DEFAULT_FALSE_ACCEPT = 0.01
"""The share of strangers that may get a name, unless the user chooses another."""
