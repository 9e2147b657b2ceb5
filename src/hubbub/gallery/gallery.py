"""The object that users hold: enrol, identify, verify."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, cast

import numpy as np

from hubbub.audio import Audio, Recording, Source
from hubbub.base import names
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.progress import Progress
from hubbub.engines import open_engine
from hubbub.errors import GalleryError, InputError, NotEnrolledError
from hubbub.gallery.enroller import Enroller, Importer
from hubbub.gallery.export import export
from hubbub.gallery.store import Speaker, Store, StoredRecording
from hubbub.gallery.voiceprints import VoiceprintCache
from hubbub.recognition.analysis import Analysis
from hubbub.recognition.batch import answer_all
from hubbub.recognition.decision import Calibration, check_false_accept
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Enrolment, Result

if TYPE_CHECKING:
    from hubbub.timeline.archive import Archive
    from hubbub.timeline.live import Listener
    from hubbub.timeline.naming import Namer
    from hubbub.timeline.numbering import Numbering
    from hubbub.timeline.timeline import Timeline

Found = TypeVar("Found", "Timeline", "Archive")
SpeakerRange = int | tuple[int, int] | str | None


class Gallery:
    """Enrolled voices in one file. Threads and processes may share it.

    The file is made by the first enrolment; with `create=False`, a missing one is an error. With no path, the gallery
    lives in memory. `engine` chooses a new gallery's engine, and must agree with that of an existing one.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None, *, engine: str | os.PathLike[str] | None = None, create: bool = True
    ) -> None:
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
            recorded = self._store.setting("engine")
        return recorded or self._voiceprints.engine().spec

    def switch_engine(self, engine: str | os.PathLike[str], *, on_progress: Progress | None = None) -> None:
        """Rebuild every voiceprint from the stored audio, or none."""
        self._voiceprints.switch(open_engine(engine), on_progress)

    def recogniser(self, word: str | None = None) -> Recogniser:
        """The voiceprints as they are now."""
        return self._voiceprints.recogniser(names.word_key(word))

    def set_calibration(self, calibration: Calibration | None) -> None:
        """Use this calibration with the present engine, or with None the shipped one again."""
        self._voiceprints.set_calibration(calibration)

    @property
    def false_accept(self) -> float:
        """The share of strangers that may get a name, wherever a question gives no rate of its own."""
        with self._store.reading():
            return float(self._store.setting("false_accept") or DEFAULT_FALSE_ACCEPT)

    def set_false_accept(self, rate: float | None) -> None:
        """Store a rate in the gallery, or with None go back to the default."""
        if rate is not None:
            check_false_accept(rate)
        with self._store.writing(create=True):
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
            return self._store.recordings(self._store.speaker(name)[0])

    def recording(self, name: str, recording_id: int) -> StoredRecording:
        for recording in self.recordings(name):
            if recording.id == recording_id:
                return recording
        raise NotEnrolledError(f"{name} has no recording {recording_id}", "`hubbub speakers recordings` lists them")

    def remove_recording(self, name: str, recording_id: int) -> None:
        """Erase one recording. With their last one, the speaker is erased too."""
        with self._store.writing():
            self._store.remove_recording(self._store.speaker(name)[0], self.recording(name, recording_id).id)

    def merge(self, name: str, into: str, *, force: bool = False) -> None:
        """Give all the recordings of `name` to `into`, and erase that name. Clearly different voices need `force`."""
        name, into = self.spelling(name), self.spelling(into)
        if name == into:
            raise InputError(f"{name} cannot be merged with themselves", "Give two different speakers")
        if not force:
            Importer(self._store, self._voiceprints, force).check_merge(self.recordings(name), into)
        with self._store.writing():
            self._store.merge(self._store.speaker(name)[0], self._store.speaker(into)[0])

    def rename(self, old: str, new: str) -> None:
        with self._store.writing():
            self._store.rename(self._store.speaker(old)[0], names.tidy(new))

    def remove(self, name: str) -> None:
        """Erase a speaker, with all their audio."""
        with self._store.writing():
            self._store.remove_speaker(self._store.speaker(name)[0])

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
        return Enroller(self._store, self._voiceprints, force).enroll_one((names.tidy(name), recordings))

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
        for entry in read_corpus(corpus, channel):
            requests.setdefault(entry.speaker, []).append((entry.recording, entry.word or names.word_key(word)))
        return Enroller(self._store, self._voiceprints, force).enroll_many(list(requests.items()), on_progress)

    def export_speakers(self, path: str | os.PathLike[str], only: Sequence[str] = ()) -> list[str]:
        """Write a new gallery that holds the audio of all speakers, or of those named. Returns their names."""
        chosen = list(dict.fromkeys(map(self.spelling, only))) or [speaker.name for speaker in self.speakers()]
        export(self._store, chosen, Path(path))
        return chosen

    def import_speakers(
        self, path: str | os.PathLike[str], *, force: bool = False, on_progress: Progress | None = None
    ) -> list[Enrolment]:
        """Enrol everyone in an export or in any other gallery, whatever its engine."""
        with Gallery(path, create=False) as other:
            requests = [
                (speaker.name, [(audio, audio.word) for audio in other.recordings(speaker.name)])
                for speaker in other.speakers()
            ]
            return Importer(self._store, self._voiceprints, force).enroll_many(requests, on_progress)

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
        analysis = Analysis.of(Recording.of(source, sample_rate, channel), recogniser.engine)
        return analysis.identify(recogniser, top=top, closed_set=closed_set, false_accept=false_accept)

    def identify_many(
        self,
        sources: Source | Iterable[Source],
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
        recordings = (Recording.of(source, sample_rate, channel) for source in _each(sources))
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
        false_accept = self._rate(false_accept)
        name, recogniser = self.spelling(name), self.recogniser(word)
        if name not in recogniser.names:
            raise InputError(f"{name} has not enrolled the word {word!r}", "Enrol it, or leave out --word")
        analysis = Analysis.of(Recording.of(source, sample_rate, channel), recogniser.engine)
        return analysis.verify(recogniser, recogniser.names.index(name), false_accept=false_accept)

    def timeline(
        self,
        source: Source,
        *,
        speakers: SpeakerRange = None,
        false_accept: float | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
        on_progress: Progress | None = None,
    ) -> "Timeline":
        """Who spoke when. Voices that are not enrolled are "unknown 1", "unknown 2" and so on."""
        from hubbub.timeline.timeline import Timeline

        recording = Recording.of(source, sample_rate, channel)
        return Timeline.of(recording, self.namer(false_accept), speakers=speakers, on_progress=on_progress)

    def archive(
        self,
        sources: Source | Iterable[Source],
        *,
        speakers: SpeakerRange = None,
        false_accept: float | None = None,
        channel: int | None = None,
        keep: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
        on_progress: Progress | None = None,
    ) -> "Archive":
        """Timelines of many files and folders, in all of which a stranger has one label."""
        from hubbub.timeline.archive import Archive

        return Archive.of(
            _each(sources),
            self.namer(false_accept),
            speakers=speakers,
            channel=channel,
            keep=keep,
            scheduler=scheduler,
            on_progress=on_progress,
        )

    def relabel(self, found: Found, *, false_accept: float | None = None) -> Found:
        """The same timeline or archive, named by the gallery as it is now, without analysing it again."""
        return found.named(self.namer(false_accept))

    def namer(self, false_accept: float | None = None) -> "Namer":
        """What names the voices of a timeline, by the gallery as it is now."""
        from hubbub.timeline.naming import Namer

        return Namer(self.recogniser(), self._rate(false_accept), self._numbering)

    @cached_property
    def _numbering(self) -> "Numbering":
        from hubbub.timeline.numbering import Numbering

        return Numbering(self.path)

    def listen(self, *, false_accept: float | None = None) -> "Listener":
        """Who is speaking, in audio that is still arriving."""
        from hubbub.timeline.live import Listener

        return Listener(self.recogniser, self._rate(false_accept))

    def _rate(self, false_accept: float | None) -> float:
        rate = self.false_accept if false_accept is None else false_accept
        check_false_accept(rate)
        return rate


def _each(sources: Source | Iterable[Source]) -> Iterable[Source]:
    """One recording is a batch of one, and not of its letters, bytes, lines or samples."""
    is_one = isinstance(sources, str | bytes | os.PathLike) or hasattr(sources, "read")
    if is_one or (isinstance(sources, np.ndarray) and sources.ndim == 1 and sources.dtype.kind in "fiu"):
        return [cast(Source, sources)]
    return cast(Iterable[Source], sources)


def _check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"The number of candidates must be at least 1, not {top}")
