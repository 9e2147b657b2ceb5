"""The object that users hold: enrol, identify, verify."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hubbub.audio import Audio, Recording, Source
from hubbub.base import names
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.outputs import replacing
from hubbub.base.parallel import in_parallel
from hubbub.base.progress import Progress
from hubbub.engines import Engine, open_engine
from hubbub.errors import GalleryError, InputError, NotEnrolledError
from hubbub.gallery.enrolment import PreparedClip, PreparedEnrolment, prepare, warnings
from hubbub.gallery.store import Speaker, Store
from hubbub.gallery.voiceprints import StoredRecording, VoiceprintCache
from hubbub.recognition.batch import Analysis, answer_all
from hubbub.recognition.decision import Calibration, check_false_accept
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Description, train_voiceprints
from hubbub.results import ClipReport, Enrolment, Result

if TYPE_CHECKING:
    from hubbub.timeline.live import Listener
    from hubbub.timeline.turns import Timeline

SPEAKERS_PER_COMMIT = 32

Request = tuple[str, Sequence[tuple[Audio, str]]]
"""A name, and recordings with their words."""


class Gallery:
    """Enrolled voices in one file. Threads and processes may share it.

    The file is made by the first enrolment; with `create=False`, a missing one is an error. With no path, the gallery
    lives in memory. `engine` chooses a new gallery's engine, and must agree with that of an existing one.
    """

    def __init__(self, path: str | os.PathLike[str] | None, *, engine: str | None = None, create: bool = True) -> None:
        self.path = None if path is None else Path(path).expanduser().absolute()
        if self.path and not create and not os.path.exists(self.path):  # noqa: PTH110 - it never raises
            raise GalleryError(f"There is no gallery at {path}", "Check the path, or make one with: hubbub enroll")
        self._store = Store(self.path)
        self._voiceprints = VoiceprintCache(self._store, engine)
        with self._store.reading():  # checks the file's format
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @property
    def engine(self) -> str:
        """The engine's name or path."""
        with self._store.reading():
            recorded = self._store.settings().get("engine")
        return recorded or self._voiceprints.engine().spec

    def switch_engine(self, engine: str, *, on_progress: Progress | None = None) -> None:
        """Rebuild every voiceprint from the stored audio, or none."""
        self._voiceprints.switch(open_engine(engine), on_progress)

    def recogniser(self, word: str | None = None) -> Recogniser:
        """The voiceprints as they are now."""
        return self._voiceprints.recogniser(names.word_key(word))

    def set_calibration(self, calibration: Calibration | None) -> None:
        """Use this calibration with the present engine, or with None the shipped one again."""
        engine = self._voiceprints.engine()
        with self._store.writing():
            if "engine" not in self._store.settings():
                self._voiceprints.record(engine)
            self._store.set({f"calibration of {engine.fingerprint}": calibration.to_json() if calibration else ""})

    @property
    def false_accept(self) -> float:
        """The share of strangers that may get a name, wherever a question gives no rate of its own."""
        with self._store.reading():
            return float(self._store.settings().get("false_accept") or DEFAULT_FALSE_ACCEPT)

    def set_false_accept(self, rate: float | None) -> None:
        """Store a rate in the gallery, or with None go back to the default."""
        if rate is not None:
            check_false_accept(rate)
        with self._store.writing():
            self._store.set({"false_accept": str(rate or "")})

    def speakers(self) -> list[Speaker]:
        with self._store.reading():
            return self._store.speakers()

    def spelling(self, name: str) -> str:
        """The name as it was enrolled; an error if it was not."""
        with self._store.reading():
            return self._store.speaker(name)[1]

    def recordings(self, name: str) -> list[StoredRecording]:
        with self._store.reading():
            return [StoredRecording(self._store, clip) for clip in self._store.clips(self._store.speaker(name)[0])]

    def recording(self, name: str, recording_id: int) -> StoredRecording:
        for recording in self.recordings(name):
            if recording.id == recording_id:
                return recording
        raise NotEnrolledError(f"{name} has no recording {recording_id}", "`hubbub speakers recordings` lists them")

    def remove_recording(self, name: str, recording_id: int) -> None:
        """Erase one recording. With their last one, the speaker is erased too."""
        engine = self._voiceprints.engine()
        self.recording(name, recording_id)
        with self._store.writing():
            speaker = self.recording(name, recording_id).clip.speaker
            self._store.remove_clip(recording_id)
            if left := self._store.descriptions(speaker):
                self._store.set_voiceprints(speaker, train_voiceprints(engine, left))
            else:
                self._store.remove(name)

    def merge(self, name: str, into: str, *, force: bool = False) -> None:
        """Give all the recordings of `name` to `into`, and erase that name. Clearly different voices need `force`."""
        engine = self._voiceprints.engine()
        if self.spelling(name) == self.spelling(into):
            raise InputError(f"{name} and {into} are the same speaker already")
        with self._store.writing():
            kept, _ = self._store.speaker(into)
            self._store.move_clips(self._store.speaker(name)[0], kept)
            self._store.remove(name)
            self._store.set_voiceprints(kept, train_voiceprints(engine, self._store.descriptions(kept)))

    def rename(self, old: str, new: str) -> None:
        self.spelling(old)
        with self._store.writing():
            self._store.rename(old, names.tidy(new))

    def remove(self, name: str) -> None:
        """Erase a speaker, with all their audio."""
        self.spelling(name)
        with self._store.writing():
            self._store.remove(name)

    def enroll(
        self,
        name: str,
        *sources: Source,
        word: str | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
        force: bool = False,
    ) -> Enrolment:
        """Add recordings to a new or an enrolled speaker: all of them, or none if any is unusable."""
        if not sources:
            raise InputError(f"No recording was given for {name!r}")
        recordings = [(Recording.of(source, sample_rate, channel), names.word_key(word)) for source in sources]
        return self._enroll([(names.tidy(name), recordings)], strict=True)[0]

    def enroll_from(
        self,
        corpus: str | os.PathLike[str],
        *,
        word: str | None = None,
        channel: int | None = None,
        force: bool = False,
        on_progress: Progress | None = None,
    ) -> list[Enrolment]:
        """Enrol a folder of speakers' folders, or a CSV. Unusable files are passed over, and named in `errors`."""
        from hubbub.corpus import read_corpus

        requests: dict[str, list[tuple[Audio, str]]] = {}
        for entry in read_corpus(corpus):
            requests.setdefault(entry.speaker, []).append(
                (Recording.of(entry.recording, channel=channel), entry.word or names.word_key(word))
            )
        return self._enroll_in_groups(list(requests.items()), on_progress)

    def export_speakers(self, path: str | os.PathLike[str], only: Sequence[str] = ()) -> list[str]:
        """Write a new gallery that holds the audio of all speakers, or of those named. Returns their names."""
        chosen = list(dict.fromkeys(map(self.spelling, only))) or [speaker.name for speaker in self.speakers()]
        if not chosen:
            raise InputError("Nobody is enrolled, so there is nothing to export")
        if os.path.lexists(path):
            raise InputError(f"{path} exists already", "Export to a new file")
        with replacing(Path(path)) as draft, Gallery(draft) as copy, self._store.reading(), copy._store.writing():
            copy._store.set(self._store.settings() | {"fingerprint": ""})  # its first use makes the voiceprints
            for name in chosen:
                speaker, _ = copy._store.add_speaker(name)
                for clip in self._store.clips(self._store.speaker(name)[0]):
                    audio = self._store.audio(clip.id)
                    copy._store.add_clip(speaker, clip.word, clip.digest, clip.seconds, clip.speech_seconds, audio)
        return chosen

    def import_speakers(self, path: str | os.PathLike[str], *, on_progress: Progress | None = None) -> list[Enrolment]:
        """Enrol everyone in an export or in any other gallery, whatever its engine."""
        with Gallery(path, create=False) as other:
            requests = [
                (speaker.name, [(audio, audio.clip.word) for audio in other.recordings(speaker.name)])
                for speaker in other.speakers()
            ]
            return self._enroll_in_groups(requests, on_progress)

    def identify(
        self,
        source: Source,
        *,
        top: int = 3,
        closed_set: bool = False,
        false_accept: float | None = None,
        word: str | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Result:
        """Who is speaking? About `false_accept` of strangers get a name; with `closed_set`, all do."""
        _check_top(top)
        false_accept = self._rate(false_accept)
        recogniser = self.recogniser(word)
        heard = Analysis.of(Recording.of(source, sample_rate, channel), recogniser.engine)
        return heard.answer(partial(recogniser.identify, top=top, closed_set=closed_set, false_accept=false_accept))

    def identify_many(
        self,
        sources: Iterable[Source],
        *,
        top: int = 3,
        closed_set: bool = False,
        false_accept: float | None = None,
        word: str | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Iterator[Result]:
        """`identify` on every core, in order. A recording that cannot be read gets the outcome `error`."""
        _check_top(top)
        false_accept = self._rate(false_accept)
        question = partial(Recogniser.identify, top=top, closed_set=closed_set, false_accept=false_accept)
        recordings = (Recording.of(source, sample_rate, channel) for source in sources)
        return answer_all(recordings, lambda: self.recogniser(word), question)

    def verify(
        self,
        name: str,
        source: Source,
        *,
        false_accept: float | None = None,
        word: str | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Result:
        """Is this that speaker? About `false_accept` of strangers who claim so are accepted."""
        name, recogniser = self.spelling(name), self.recogniser(word)
        if name not in recogniser.names:
            raise InputError(f"{name} has not enrolled the word {word!r}", "Enrol it, or leave out --word")
        heard = Analysis.of(Recording.of(source, sample_rate, channel), recogniser.engine)
        return heard.answer(
            partial(recogniser.verify, recogniser.names.index(name), false_accept=self._rate(false_accept))
        )

    def timeline(
        self,
        source: Source,
        *,
        false_accept: float | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> "Timeline":
        """Who spoke when. Voices that are not enrolled are "unknown 1", "unknown 2" and so on."""
        from hubbub.timeline.recorded import diarise

        return diarise(Recording.of(source, sample_rate, channel), self.recogniser(), self._rate(false_accept))

    def listen(self, *, false_accept: float | None = None) -> "Listener":
        """The same for audio that is still arriving."""
        from hubbub.timeline.live import Listener

        return Listener(self.recogniser, self._rate(false_accept))

    def _rate(self, false_accept: float | None) -> float:
        rate = self.false_accept if false_accept is None else false_accept
        check_false_accept(rate)
        return rate

    def _enroll_in_groups(self, requests: Sequence[Request], on_progress: Progress | None) -> list[Enrolment]:
        enrolments: list[Enrolment] = []
        waiting = iter(requests)
        while group := list(islice(waiting, max(SPEAKERS_PER_COMMIT, min(len(enrolments) // 4, 128)))):
            enrolments += self._enroll(group, strict=False)
            if on_progress:
                on_progress(len(enrolments), len(requests))
        return enrolments

    def _enroll(self, requests: Sequence[Request], strict: bool) -> list[Enrolment]:
        while True:
            engine = self.recogniser().engine  # which also shows damage before anything is added
            batch = list(in_parallel(lambda request: prepare(engine, *request), requests))  # noqa: B023
            if strict and batch[0].errors:
                raise batch[0].errors[0]
            if not any(prepared.clips for prepared in batch):
                return [Enrolment(a.name, 0, (), errors=tuple(map(str, a.errors))) for a in batch]
            with self._store.writing():
                settings = self._store.settings()
                if "engine" not in settings:
                    self._voiceprints.record(engine)
                elif settings["fingerprint"] != engine.fingerprint:
                    self._store.set(settings)  # a read-only file fails here; otherwise the engine was just switched
                    continue
                added = [self._add(engine, prepared) for prepared in batch]
            recogniser = self.recogniser()
            return [
                replace(
                    report, warnings=tuple(warnings(recogniser, report.speaker, new, earlier, report.speech_seconds))
                )
                if recogniser.engine is engine
                else report
                for report, new, earlier in added
            ]

    def _add(
        self, engine: Engine, prepared: PreparedEnrolment
    ) -> tuple[Enrolment, list[PreparedClip], list[Description]]:
        """Also returns the clips that were new, and the descriptions of those from before."""
        store, errors = self._store, tuple(map(str, prepared.errors))
        if not prepared.clips:
            return Enrolment(prepared.name, 0, (), errors=errors), [], []
        speaker, name = store.find(prepared.name) or store.add_speaker(prepared.name)
        earlier, new, reports = store.descriptions(speaker), [], []
        for clip in prepared.clips:
            flac, quality = clip.flac, clip.voice.quality
            seconds, speech_seconds = round(flac.seconds, 2), round(quality.speech_seconds, 2)
            number = store.add_clip(speaker, clip.description.word, flac.digest, seconds, speech_seconds, flac.chunks())
            if number is not None:
                store.set_description(number, clip.description)
                new.append(clip)
            snr_db = round(quality.snr_db or 0, 1)
            reports.append(ClipReport(clip.label, seconds, speech_seconds, snr_db, added=number is not None))
        if not earlier and new == prepared.clips:
            store.set_voiceprints(speaker, prepared.voiceprints)
        elif new:
            store.set_voiceprints(speaker, train_voiceprints(engine, store.descriptions(speaker)))
        total = round(sum(clip.speech_seconds for clip in store.clips(speaker)), 2)
        return Enrolment(name, total, tuple(reports), errors=errors), new, earlier


def _check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"The number of candidates must be at least 1, not {top}")
