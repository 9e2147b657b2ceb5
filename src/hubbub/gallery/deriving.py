"""Making the descriptions and voiceprints that a gallery lacks, from its stored audio."""

from itertools import chain
from typing import NamedTuple

from hubbub.base.parallel import in_parallel
from hubbub.base.progress import Progress
from hubbub.engines import Engine
from hubbub.errors import NotEnrolledError
from hubbub.gallery.clips import utterance_of_stored
from hubbub.gallery.derived import DerivedTables
from hubbub.gallery.store import Store, StoredRecording
from hubbub.recognition.voiceprints import Description, Voiceprint, describe_utterance, train_voiceprints

SPEAKERS_PER_COMMIT = 64


class Derived(NamedTuple):
    """What an engine makes of all of one speaker's audio."""

    speaker: int
    recordings: list[StoredRecording]
    new_descriptions: dict[int, list[Description]]  # by recording
    voiceprints: list[Voiceprint]


def derive_missing(store: Store, engine: Engine, on_progress: Progress | None = None) -> None:
    """Store a voiceprint for every speaker who has none. The slow work is done outside any transaction."""
    tables = DerivedTables(store, engine)
    while True:
        with store.reading():
            missing = tables.speakers_without_voiceprints()
        if not missing:
            return
        for first in range(0, len(missing), SPEAKERS_PER_COMMIT):
            group = []
            speakers = missing[first : first + SPEAKERS_PER_COMMIT]
            for derived in in_parallel(lambda speaker: _derive(store, engine, speaker), speakers):
                group.append(derived)
                if on_progress:
                    on_progress(first + len(group), len(missing))
            with store.writing():
                for derived in filter(None, group):
                    _save(store, tables, derived)


def derive_in_memory(store: Store, engine: Engine) -> dict[str, list[Voiceprint]]:
    """Everyone's voiceprints by name, for a gallery that cannot be written to."""
    with store.reading():
        speakers = DerivedTables(store, engine).all_speakers()
    everyone = in_parallel(lambda speaker: _derive(store, engine, speaker), speakers)
    return {derived.recordings[0].speaker: derived.voiceprints for derived in everyone if derived}


def _derive(store: Store, engine: Engine, speaker: int) -> Derived | None:
    """None if the speaker or one of their recordings is erased meanwhile."""
    with store.reading():
        recordings = store.recordings(speaker)
        known = DerivedTables(store, engine).descriptions(speaker)
    if not recordings:
        return None
    try:
        new = {
            recording.id: describe_utterance(utterance_of_stored(recording, engine), engine, recording.word)
            for recording in recordings
            if recording.id not in known
        }
    except NotEnrolledError:
        return None
    by_recording = known | new
    descriptions = list(chain.from_iterable(by_recording[recording.id] for recording in recordings))
    return Derived(speaker, recordings, new, train_voiceprints(engine, descriptions))


def _save(store: Store, tables: DerivedTables, derived: Derived) -> None:
    """Unless the speaker's recordings have changed meanwhile."""
    if store.recordings(derived.speaker) == derived.recordings:
        for recording, descriptions in derived.new_descriptions.items():
            tables.add_descriptions(recording, descriptions)
        tables.add_voiceprints(derived.speaker, derived.voiceprints)
