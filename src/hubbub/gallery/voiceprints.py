"""A gallery's engine, calibration and voiceprints in memory, kept in step with its file."""

import logging
import os
import threading
from collections.abc import Callable

from hubbub.base.progress import Progress
from hubbub.engines import Engine, available_engine, default_engine, open_engine
from hubbub.errors import EngineError, InputError
from hubbub.gallery.derived import DerivedTables, fingerprint_of
from hubbub.gallery.deriving import derive_in_memory, derive_missing
from hubbub.gallery.errors import DiskFullError, ReadOnlyError
from hubbub.gallery.store import Store
from hubbub.recognition.decision import Calibration, shipped
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Voiceprint

log = logging.getLogger(__name__)


class VoiceprintCache:
    """Other processes may write at any time, so each answer first checks that the file has not changed.

    Never call `engine` or `recogniser` within a transaction: they may have slow work to do, on other threads.
    """

    def __init__(self, store: Store, wanted: str | os.PathLike[str] | None) -> None:
        self._store = store
        self._wanted = wanted
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._revision: object = None
        self._calibration: Calibration | None = None
        self._recognisers: dict[str, Recogniser] = {}
        self._in_memory: dict[str, list[Voiceprint]] | None = None  # if the file lacks some, and cannot take them

    def engine(self, *, to_enroll: bool = False) -> Engine:
        """The gallery's engine, with its voiceprints up to date.

        A new gallery keeps the engine of its first enrolment, so `to_enroll` tries a hub that has failed lately.
        """
        writable = True
        with self._lock:
            while True:
                with self._store.reading():
                    revision = self._store.revision()
                    if self._engine and revision == self._revision:
                        return self._engine
                    settings = self._store.settings()
                self._engine = engine = self._resolve(settings, default_engine if to_enroll else available_engine)
                self._recognisers, self._in_memory = {}, None
                own = _own_calibration(engine, settings)
                self._calibration = Calibration.from_json(own) if own else shipped(engine.family)
                if not writable:
                    self._in_memory = derive_in_memory(self._store, engine)
                elif not (writable := self._store_missing(engine, settings)):
                    continue  # a write that was rolled back has changed the revision
                self._revision = revision

    def recogniser(self, word: str = "") -> Recogniser:
        with self._lock:
            while True:
                engine = self.engine()
                key = word if engine.by_word else ""
                if key in self._recognisers:
                    return self._recognisers[key]
                with self._store.reading():
                    if self._store.revision() != self._revision:
                        continue
                    recogniser = self._load(engine, key)
                if key and not recogniser.names:
                    raise InputError(f"Nobody has enrolled the word {word!r}", "Enrol it, or leave out --word")
                self._recognisers[key] = recogniser

    def adopt(self, engine: Engine) -> bool:
        """Within a write: make it the engine of a gallery that has none yet. False if the gallery has another."""
        if self._store.setting("engine") is None:
            self._record(engine)
        return self._store.setting("identity") == engine.identity

    def switch(self, engine: Engine, on_progress: Progress | None = None) -> None:
        """The old engine stays in use until every speaker has a voiceprint by the new one."""
        derive_missing(self._store, engine, on_progress)
        with self._store.writing(create=True):
            self._record(engine)
            DerivedTables(self._store, engine).keep_alone()
            self._wanted = None

    def set_calibration(self, calibration: Calibration | None) -> None:
        engine = self.engine()
        with self._store.writing(create=True):
            self.adopt(engine)
            self._store.set({_calibration_key(fingerprint_of(engine)): calibration.to_json() if calibration else ""})

    def _record(self, engine: Engine) -> None:
        self._store.set({"engine": engine.spec, "identity": engine.identity})
        self._store.outdate_first_tables()

    def _load(self, engine: Engine, word: str) -> Recogniser:
        if self._in_memory is not None:
            return Recogniser.of(engine, self._calibration, self._in_memory, word)
        return Recogniser.from_stacks(engine, self._calibration, DerivedTables(self._store, engine).stacks(word))

    def _resolve(self, settings: dict[str, str], choose: Callable[[], Engine]) -> Engine:
        if "engine" not in settings:
            return self._engine or (open_engine(self._wanted) if self._wanted else choose())
        engine = self._engine
        if engine is None or engine.identity != settings["identity"]:
            engine = open_engine(self._wanted or settings["engine"])
        if engine.identity != settings["identity"]:
            remedy = f"To switch and rebuild its voiceprints, run: hubbub engine {engine.spec}"
            if engine.spec == settings["engine"]:
                raise EngineError(f"{engine.spec} is no longer the model that the gallery was made with", remedy)
            raise EngineError(f"The gallery uses the engine {settings['engine']}, not {engine.spec}", remedy)
        self._wanted = None
        return engine

    def _store_missing(self, engine: Engine, settings: dict[str, str]) -> bool:
        """Some voiceprints are missing after a change of recordings, and all after a new release.

        False if the file cannot take them.
        """
        tables = DerivedTables(self._store, engine)
        with self._store.reading():
            if not tables.speakers_without_voiceprints():
                return True
            fingerprints = tables.fingerprints()
        try:
            if fingerprint_of(engine) not in fingerprints:
                _announce_rebuild(engine, settings, [settings.get("fingerprint", ""), *fingerprints])
                with self._store.writing():  # fails before the slow work if the file is read-only
                    tables.register()
            derive_missing(self._store, engine)
        except (ReadOnlyError, DiskFullError):
            return False
        return True


def _calibration_key(fingerprint: str) -> str:
    return f"calibration of {fingerprint}"


def _own_calibration(engine: Engine, settings: dict[str, str]) -> str | None:
    """The owner's calibration as JSON: empty if it was reset. Release 0.2.0 stored it by the engine's fingerprint."""
    return settings.get(_calibration_key(fingerprint_of(engine)), settings.get(_calibration_key(engine.fingerprint)))


def _announce_rebuild(engine: Engine, settings: dict[str, str], earlier_fingerprints: list[str]) -> None:
    log.info("Rebuilding the voiceprints for this release of %s", engine.spec)
    had_own = any(settings.get(_calibration_key(fingerprint)) for fingerprint in earlier_fingerprints)
    if had_own and _own_calibration(engine, settings) is None:
        log.warning("Your own calibration does not fit this release, so it is not used. Run: hubbub calibrate")
