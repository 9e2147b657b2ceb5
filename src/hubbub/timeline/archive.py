"""The timelines of many recordings, in which a person has one label."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hubbub.audio import Recording, Source
from hubbub.base.outputs import protect
from hubbub.base.parallel import in_parallel
from hubbub.base.progress import Progress
from hubbub.base.units import Seconds
from hubbub.base.workers import workers_at
from hubbub.corpus.files import expand
from hubbub.errors import AudioError, InputError
from hubbub.recognition.portable import PortableEngine, portable
from hubbub.timeline import exports
from hubbub.timeline.excerpts import Stretches, excerpts, write_speech
from hubbub.timeline.linking import link
from hubbub.timeline.naming import Appearances, Diarised, Label, Namer
from hubbub.timeline.numbering import unknown
from hubbub.timeline.timeline import Timeline, find_speaker, talk_time
from hubbub.voices import Diarisation, SpeakerCount, diarise, separate


@dataclass(frozen=True)
class Appearance:
    """One person's talk time in one recording."""

    speaker: str
    file: str
    seconds: Seconds


@dataclass(frozen=True, eq=False)
class Archive:
    timelines: list[Timeline]
    """One for each recording that could be read, in the order given."""
    errors: list[InputError]
    """What was passed over, and why."""
    people: list[Appearances] = field(repr=False)
    unread: list[bytes] = field(repr=False)
    """The digests of the files that hold no audio. With the others, they tell this set of files from any other."""

    @staticmethod
    def of(
        sources: Iterable[Source],
        namer: Namer,
        *,
        speakers: int | tuple[int, int] | str | None = None,
        channel: int | None = None,
        keep: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
        on_progress: Progress | None = None,
        final: bool = False,
    ) -> "Archive":
        """`on_progress` counts recordings, or the seconds of a single one.

        `final` is a promise not to name it afresh. That saves describing voices which nothing would be compared with.
        """
        engine, count = namer.recogniser.engine, SpeakerCount.of(speakers)
        readable, errors = _digested(recordings_in(sources, channel))
        single = len(readable) == 1 and not scheduler
        describe = bool(keep or namer.recogniser.names) or not (single and final)
        job = _Job(PortableEngine(engine), count, describe, on_progress if single else None)
        timelines, unread = [], []
        for (recording, digest), outcome in zip(readable, _diarise_all(readable, job, keep, scheduler), strict=True):
            if isinstance(outcome, AudioError):
                errors.append(outcome)
                unread.append(digest)
            else:
                timelines.append(Timeline(Diarised(recording, digest, engine.fingerprint, count, outcome), []))
            if on_progress and not single:
                on_progress(len(timelines) + len(unread), len(readable))
        people = link([timeline.diarised.voices for timeline in timelines], engine)
        return Archive(timelines, errors, people, unread).named(namer)

    def named(self, namer: Namer) -> "Archive":
        """The same voices, labelled afresh."""
        labels = namer.label([timeline.diarised for timeline in self.timelines], self.people, self.unread)
        pairs = zip(self.timelines, labels, strict=True)
        return replace(self, timelines=[replace(timeline, labels=own) for timeline, own in pairs])

    @property
    def labels(self) -> list[Label]:
        return [label for timeline in self.timelines for label in timeline.labels]

    def talk_time(self) -> dict[str, Seconds]:
        """Seconds per speaker in all the recordings, most first."""
        return talk_time(turn for timeline in self.timelines for turn in timeline.turns)

    def appearances(self) -> list[Appearance]:
        """Who was heard in which recordings and for how long, beginning with whoever talks most."""
        ranks = {speaker: rank for rank, speaker in enumerate(self.talk_time())}
        found = [
            Appearance(speaker, timeline.recording.label, seconds)
            for timeline in self.timelines
            for speaker, seconds in timeline.talk_time().items()
        ]
        return sorted(found, key=lambda appearance: ranks[appearance.speaker])

    def speaker(self, who: str) -> str:
        """The label as it is spelt here. In an archive of one recording, `who` may also be a time."""
        if len(self.timelines) == 1:
            return self.timelines[0].speaker(who)
        return find_speaker(self.labels, who, "these recordings")

    def only(self, who: str) -> "Archive":
        """One person's turns and words. The timelines of the recordings without them are empty."""
        speaker = self.speaker(who)
        return replace(self, timelines=[replace(each, shown=each.voices_of(speaker)) for each in self.timelines])

    def with_transcripts(self, folder: str | os.PathLike[str] | None = None, suffix: str | None = None) -> "Archive":
        """Each recording gets the transcript of its own name that lies beside it, or in this folder.

        A transcript that cannot be used joins `errors`. A recording that has none stays as it is.
        """
        from hubbub.timeline.sidecars import find_transcripts

        paths = find_transcripts([timeline.recording for timeline in self.timelines], folder, suffix)
        timelines, errors = [], list(self.errors)
        for timeline, path in zip(self.timelines, paths, strict=True):
            try:
                timelines.append(timeline.with_transcript(path) if path else timeline)
            except InputError as error:
                timelines.append(timeline)
                errors.append(error)
        return replace(self, timelines=timelines, errors=errors)

    def excerpts(self, who: str) -> list[Recording]:
        """What to enrol a person from: an excerpt from each recording in which they are heard alone."""
        speaker = self.speaker(who)
        return excerpts(speaker, self._stretches(speaker, alone=True))

    def extract(self, who: str, path: str | os.PathLike[str]) -> None:
        """Write all of a person's turns in all the recordings, end to end, to one audio file."""
        protect((timeline.recording.label for timeline in self.timelines), Path(path))
        write_speech(self._stretches(self.speaker(who), alone=False), Path(path))

    def export(self, format: str) -> str:
        """All the timelines as one text, in a format that can hold many: text, json, csv or rttm."""
        return exports.export(self.timelines, format)

    def _stretches(self, speaker: str, *, alone: bool) -> list[Stretches]:
        return [part for timeline in self.timelines for part in timeline.stretches(speaker, alone=alone)]


def recordings_in(sources: Iterable[Source], channel: int | None = None) -> list[Recording]:
    """Each source, and the audio in each folder. A path that comes twice counts once."""
    found: dict[object, Source] = {}
    for position, source in enumerate(sources):
        if isinstance(source, str | os.PathLike):
            for path in expand([source]):
                found.setdefault(os.path.normpath(path), path)
        else:
            found[position] = source
    return [Recording.of(source, channel=channel) for source in found.values()]


def remembered_excerpts(recordings: Sequence[Recording], namer: Namer, number: int) -> list[Recording]:
    """`Archive.excerpts` without any analysis; empty unless these recordings have been shown with this number."""
    readable, _ = _digested(recordings)
    person = namer.numbering.recall([digest for _, digest in readable], number)
    alone = [Stretches.of(readable[place][0], times.alone, times.channel) for place, times in person.items()]
    return excerpts(unknown(number), alone) if alone else []


def _digested(recordings: Sequence[Recording]) -> tuple[list[tuple[Recording, bytes]], list[InputError]]:
    """The recordings that can be opened, each with its digest, and the errors of the others."""

    def attempt(recording: Recording) -> tuple[Recording, bytes] | InputError:
        try:
            return recording, recording.digest()
        except AudioError as error:
            return error

    outcomes = list(in_parallel(attempt, recordings))
    return [pair for pair in outcomes if isinstance(pair, tuple)], [e for e in outcomes if isinstance(e, InputError)]


@dataclass(frozen=True)
class _Job:
    """How to diarise each recording, here or on a cluster."""

    engine: PortableEngine
    speakers: SpeakerCount
    describe: bool
    on_progress: Progress | None


def _diarise(job: _Job, recording: Recording) -> Diarisation | AudioError:
    analyse = diarise if job.describe else separate
    try:
        return analyse(recording, job.engine.engine, speakers=job.speakers, on_progress=job.on_progress)
    except AudioError as error:
        return AudioError(error.cause, error.remedy)  # without its traceback, which would hold on to audio


def _diarise_all(
    readable: Sequence[tuple[Recording, bytes]], job: _Job, keep: str | os.PathLike[str] | None, scheduler: str | None
) -> Iterator[Diarisation | AudioError]:
    kept = None
    if keep:
        from hubbub.timeline.kept import KeptDiarisations

        kept = KeptDiarisations(Path(keep).expanduser(), job.engine.engine.fingerprint, job.speakers)
    loaded = [kept.load(digest, recording.channel) if kept else None for recording, digest in readable]
    missing = [recording for (recording, _), diarisation in zip(readable, loaded, strict=True) if not diarisation]
    with workers_at(scheduler) as workers:
        made = workers.map(_diarise, job, missing, portable)
        for (recording, digest), earlier in zip(readable, loaded, strict=True):
            outcome = earlier or next(made)
            if kept and not earlier and isinstance(outcome, Diarisation):
                kept.save(digest, recording.channel, outcome)
            yield outcome
