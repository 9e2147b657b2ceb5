"""A gallery's stored audio, and keeping its engine and voiceprints in step with it."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hubbub.base.parallel import in_parallel
from hubbub.base.progress import Progress
from hubbub.base.units import Array
from hubbub.engines import Engine, default_engine, open_engine
from hubbub.engines.utterance import describe
from hubbub.errors import EngineError, GalleryError, InputError
from hubbub.gallery.errors import ReadOnlyError
from hubbub.gallery.store import Store, StoredClip
from hubbub.recognition.decision import Calibration, shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Description, Voiceprint, train_voiceprints
from hubbub.speech.pieces import find_speech
from hubbub.speech.profile import Profile

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredRecording:
    """One of a speaker's recordings. Its audio is read from the gallery when asked for, as 16 kHz mono."""

    store: Store
    clip: StoredClip

    @property
    def id(self) -> int:
        """Never changes, and is never given to another recording of this gallery."""
        return self.clip.id

    @property
    def seconds(self) -> float:
        return self.clip.seconds

    @property
    def speech_seconds(self) -> float:
        return self.clip.speech_seconds

    @property
    def word(self) -> str:
        return self.clip.word

    def to_dict(self) -> dict[str, object]:
        return {"id": self.id, "seconds": self.seconds, "speech_seconds": self.speech_seconds, "word": self.word}

    def read(self) -> Array:
        return np.concatenate(list(self.blocks()))

    @property
    def label(self) -> str:
        return f"clip {self.clip.id} of {self.clip.name}"

    def blocks(self) -> Iterator[Array]:
        return (chunk.decode() for chunk in self.store.audio(self.clip.id))


class Derived(NamedTuple):
    """What an engine makes of all of one speaker's audio."""

    descriptions: dict[int, Description]  # by clip
    voiceprints: list[Voiceprint]


class VoiceprintCache:
    """Other processes may write at any time, so each answer first checks that the file has not changed."""

    def __init__(self, store: Store, wanted: str | None) -> None:
        self.store = store
        self._wanted = wanted
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._revision: object = None
        self._calibration: Calibration | None = None
        self._recognisers: dict[str, Recogniser] = {}
        self._in_memory: dict[str, list[Voiceprint]] | None = None  # for a read-only file with outdated voiceprints

    def engine(self) -> Engine:
        """The gallery's engine, with its voiceprints up to date."""
        with self._lock:
            while True:
                with self.store.reading():
                    if self._engine and self.store.revision() == self._revision:
                        return self._engine
                    revision, settings = self.store.revision(), self.store.settings()
                self._engine = engine = self._resolve(settings)
                self._recognisers, self._in_memory = {}, None
                if not self.is_current(engine, settings) and self._refresh(engine, settings):
                    continue
                own = settings.get(f"calibration of {engine.fingerprint}")
                self._calibration = Calibration.from_json(own) if own else shipped(engine.family)
                self._revision = revision

    def recogniser(self, word: str = "") -> Recogniser:
        with self._lock:
            while True:
                engine = self.engine()
                key = word if engine.by_word else ""
                if key in self._recognisers:
                    return self._recognisers[key]
                with self.store.reading():
                    if self.store.revision() != self._revision:
                        continue
                    recogniser = Recogniser(engine, self._calibration, *self.store.voiceprints(key))
                if self._in_memory is not None:
                    recogniser = Recogniser.of(engine, self._calibration, self._in_memory, key)
                if key and not recogniser.names:
                    raise InputError(f"Nobody has enrolled the word {word!r}", "Enrol it, or leave out --word")
                self._recognisers[key] = recogniser

    @staticmethod
    def is_current(engine: Engine, settings: dict[str, str]) -> bool:
        return settings.get("fingerprint", engine.fingerprint) == engine.fingerprint

    def record(self, engine: Engine) -> None:
        self.store.set({"engine": engine.spec, "identity": engine.identity, "fingerprint": engine.fingerprint})

    def switch(self, engine: Engine, on_progress: Progress | None = None, unless_chosen: bool = False) -> None:
        """Rebuild every voiceprint in one transaction, after the slow work has been done outside it.

        `unless_chosen` gives way if someone else switches to another engine meanwhile.
        """
        derived: dict[int, Derived] = {}
        while True:
            with self.store.reading():
                clips = self.store.clips()
            derived = self._derive(engine, clips, derived, on_progress)
            with self.store.writing():
                if unless_chosen and self.store.settings()["identity"] != engine.identity:
                    return
                if self.store.clips() != clips:
                    continue
                for speaker, (descriptions, voiceprints) in derived.items():
                    for clip, description in descriptions.items():
                        self.store.set_description(clip, description)
                    self.store.set_voiceprints(speaker, voiceprints)
                self.record(engine)
                self._wanted = None
                return

    def _resolve(self, settings: dict[str, str]) -> Engine:
        if "engine" not in settings:
            return self._engine or (open_engine(self._wanted) if self._wanted else default_engine())
        if self._engine and self._engine.identity == settings["identity"]:
            return self._engine
        engine = open_engine(self._wanted or settings["engine"])
        if engine.identity != settings["identity"]:
            remedy = f"To switch and rebuild its voiceprints, run: hubbub engine {engine.spec}"
            if engine.spec == settings["engine"]:
                raise EngineError(f"{engine.spec} is no longer the model that the gallery was made with", remedy)
            raise EngineError(f"The gallery uses the engine {settings['engine']}, not {engine.spec}", remedy)
        self._wanted = None
        return engine

    def _refresh(self, engine: Engine, settings: dict[str, str]) -> bool:
        """After a release has changed the engine. False if the file cannot take the result."""
        log.info("Rebuilding the voiceprints for this release of %s", engine.spec)
        if settings.get(f"calibration of {settings['fingerprint']}"):
            log.warning("Your own calibration does not fit this release, so it is not used. Run: hubbub calibrate")
        try:
            with self.store.writing():
                self.store.set({"engine": engine.spec})  # fails at once if the file is read-only
            self.switch(engine, unless_chosen=True)
            return True
        except ReadOnlyError:
            with self.store.reading():
                clips = self.store.clips()
            derived = self._derive(engine, clips, {}, None)
            self._in_memory = {clip.name: derived[clip.speaker].voiceprints for clip in clips}
            return False

    def _derive(
        self, engine: Engine, clips: Sequence[StoredClip], known: dict[int, Derived], on_progress: Progress | None
    ) -> dict[int, Derived]:
        speakers = defaultdict(list)
        for clip in clips:
            speakers[clip.speaker].append(clip)

        def derive(own: list[StoredClip]) -> Derived:
            if (before := known.get(own[0].speaker)) and list(before.descriptions) == [clip.id for clip in own]:
                return before
            descriptions = {clip.id: self._describe(engine, clip) for clip in own}
            return Derived(descriptions, train_voiceprints(engine, list(descriptions.values())))

        derived = {}
        for speaker, result in zip(speakers, in_parallel(derive, speakers.values()), strict=True):
            derived[speaker] = result
            if on_progress:
                on_progress(len(derived), len(speakers))
        return derived

    def _describe(self, engine: Engine, clip: StoredClip) -> Description:
        """A clip that was once accepted always counts, even if this engine or a later mask would refuse it."""
        audio = StoredRecording(self.store, clip)
        speech = find_speech(audio.blocks())
        if speech.quality.speech_seconds < 0.05:
            speech = find_speech(audio.blocks(), assume_speech=True)
        if not speech.pieces:
            raise GalleryError(f"The audio of {audio.label} is missing", "Remove that speaker, or restore a backup")
        return Description(clip.word, describe(speech, engine), Profile.of(speech.quality))
