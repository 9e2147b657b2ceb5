"""The tables of a gallery. docs/gallery.md describes the format."""

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"hubb")

FIRST_TABLES = (
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE speakers (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE)",
    """CREATE TABLE clips (
        id INTEGER PRIMARY KEY AUTOINCREMENT, speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,
        word TEXT NOT NULL, digest TEXT NOT NULL, seconds REAL NOT NULL, speech_seconds REAL NOT NULL,
        UNIQUE (speaker, digest))""",
    """CREATE TABLE audio (
        clip INTEGER NOT NULL REFERENCES clips ON DELETE CASCADE, position INTEGER NOT NULL,
        exponent INTEGER NOT NULL, flac BLOB NOT NULL, PRIMARY KEY (clip, position))""",
    # Only release 0.2.0 fills these two, and it cannot open a gallery without them.
    """CREATE TABLE descriptions (
        clip INTEGER PRIMARY KEY REFERENCES clips ON DELETE CASCADE,
        width INTEGER NOT NULL, description BLOB NOT NULL, profile BLOB NOT NULL)""",
    """CREATE TABLE voiceprints (
        speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE, word TEXT NOT NULL,
        shape TEXT NOT NULL, voiceprint BLOB NOT NULL, profile BLOB NOT NULL, PRIMARY KEY (speaker, word))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)

# A gallery from 0.2.0 gains these at its first write. SQLite applies their cascades and triggers to the writes of
# every release, so a voiceprint never outlives a change to the clips that it was made from.
ADDED_TABLES = (
    "CREATE TABLE IF NOT EXISTS fingerprints (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE)",
    """CREATE TABLE IF NOT EXISTS clip_descriptions (
        clip INTEGER NOT NULL REFERENCES clips ON DELETE CASCADE,
        fingerprint INTEGER NOT NULL REFERENCES fingerprints ON DELETE CASCADE, band TEXT NOT NULL,
        width INTEGER NOT NULL, description BLOB NOT NULL, profile BLOB NOT NULL,
        PRIMARY KEY (clip, fingerprint, band))""",
    """CREATE TABLE IF NOT EXISTS speaker_voiceprints (
        speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,
        fingerprint INTEGER NOT NULL REFERENCES fingerprints ON DELETE CASCADE, word TEXT NOT NULL,
        bands TEXT NOT NULL, shape TEXT NOT NULL, voiceprint BLOB NOT NULL, profile BLOB NOT NULL,
        PRIMARY KEY (speaker, fingerprint, word))""",
    """CREATE TRIGGER IF NOT EXISTS clip_added AFTER INSERT ON clips
        BEGIN DELETE FROM speaker_voiceprints WHERE speaker = new.speaker; END""",
    """CREATE TRIGGER IF NOT EXISTS clip_removed AFTER DELETE ON clips
        BEGIN DELETE FROM speaker_voiceprints WHERE speaker = old.speaker; END""",
    """CREATE TRIGGER IF NOT EXISTS clip_moved AFTER UPDATE ON clips
        BEGIN DELETE FROM speaker_voiceprints WHERE speaker IN (old.speaker, new.speaker); END""",
)
