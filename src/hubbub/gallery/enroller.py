"""Adding recordings to a gallery: prepare them, check whose they are, save them, and report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from hubbub.base.progress import Progress
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.gallery.clips import PreparedClip, prepare_clip, prepare_stored
from hubbub.gallery.derived import DerivedTables
from hubbub.gallery.enrolment import PreparedEnrolment, Preparer, Request, prepare
from hubbub.gallery.errors import DifferentVoiceError
from hubbub.gallery.notices import LOOKALIKE_RATE, warnings_for
from hubbub.gallery.other_voices import MOST_COMPARED, KnownVoice, holds_most, unlike_each_other, unlike_the_enrolled
from hubbub.gallery.store import Store, StoredRecording
from hubbub.gallery.voiceprints import VoiceprintCache
from hubbub.recognition.voiceprints import describe_utterance
from hubbub.results import ClipReport, Enrolment

CLIPS_PER_COMMIT = 128
"""A commit holds whole speakers, so it has more clips if one speaker does."""
FORCE = "If it is the same person after all, add --force"


class Saved(NamedTuple):
    report: Enrolment
    added: list[PreparedClip]
    new_speaker: bool


@dataclass(frozen=True)
class Enroller:
    store: Store
    cache: VoiceprintCache
    force: bool

    def enroll_one(self, request: Request) -> Enrolment:
        """All of the recordings, or none and an error."""
        return self._enroll([request], strict=True)[0]

    def enroll_many(self, requests: Sequence[Request], on_progress: Progress | None) -> list[Enrolment]:
        """Recordings that are refused are passed over, and named in `errors`."""
        enrolments: list[Enrolment] = []
        for group in _groups(requests):
            enrolments += self._enroll(group, strict=False)
            if on_progress:
                on_progress(len(enrolments), len(requests))
        return enrolments

    def _enroll(self, requests: Sequence[Request], strict: bool) -> list[Enrolment]:
        saved = None
        while saved is None:
            engine = self.cache.engine(to_enroll=True)
            self.cache.recogniser()  # shows damage before anything is added
            enrolments = prepare(requests, self._preparer(engine))
            for enrolment in enrolments:
                if not self.force:
                    self._refuse_other_voices(engine, enrolment)
                if strict and enrolment.errors:
                    raise enrolment.errors[0]
            saved = self._save_all(engine, enrolments)
        recogniser = self.cache.recogniser()
        if recogniser.engine is not engine:
            return [item.report for item in saved]
        return [replace(item.report, warnings=tuple(warnings_for(recogniser, *item))) for item in saved]

    def _preparer(self, engine: Engine) -> Preparer:
        return partial(prepare_clip, engine, force=self.force)

    def _refuse_other_voices(self, engine: Engine, enrolment: PreparedEnrolment) -> None:
        if known := self._known_voice(engine, enrolment.name):
            fits_another = partial(self._fits_another, engine, known.name)
            others = unlike_the_enrolled(engine, enrolment.clips, known, fits_another)
        else:
            others = unlike_each_other(engine, enrolment.clips)
        cause = f"sounds like a different person from {known.name if known else enrolment.name}'s other recordings"
        enrolment.errors += [DifferentVoiceError(f"{clip.label} {cause}", FORCE) for clip in others]
        enrolment.clips = [clip for clip in enrolment.clips if clip not in others]

    def _known_voice(self, engine: Engine, name: str) -> KnownVoice | None:
        with self.store.reading():
            if not (found := self.store.find(name)):
                return None
            speaker, name = found
            by_recording = DerivedTables(self.store, engine).descriptions(speaker)
            return KnownVoice(name, self.store.recordings(speaker), list(chain.from_iterable(by_recording.values())))

    def _fits_another(self, engine: Engine, name: str, utterance: Utterance) -> bool:
        recogniser = self.cache.recogniser()
        if recogniser.engine is not engine:
            return False
        return recogniser.identify(utterance, false_accept=LOOKALIKE_RATE).speaker not in (None, name)

    def _save_all(self, engine: Engine, enrolments: Sequence[PreparedEnrolment]) -> list[Saved] | None:
        """None if the gallery has been switched to another engine meanwhile."""
        if not any(enrolment.clips for enrolment in enrolments):
            return [self._save(engine, enrolment) for enrolment in enrolments]
        with self.store.writing(create=True):
            return [self._save(engine, enrolment) for enrolment in enrolments] if self.cache.adopt(engine) else None

    def _save(self, engine: Engine, enrolment: PreparedEnrolment) -> Saved:
        errors = tuple(map(str, enrolment.errors))
        if not enrolment.clips:
            return Saved(Enrolment(enrolment.name, 0, (), errors=errors), [], False)
        found = self.store.find(enrolment.name)
        speaker, name = found or self.store.add_speaker(enrolment.name)
        reports = tuple(self._save_clip(engine, speaker, clip) for clip in enrolment.clips)
        added = [clip for clip, report in zip(enrolment.clips, reports, strict=True) if report.added]
        total = round(sum(recording.speech_seconds for recording in self.store.recordings(speaker)), 2)
        return Saved(Enrolment(name, total, reports, errors=errors), added, not found)

    def _save_clip(self, engine: Engine, speaker: int, clip: PreparedClip) -> ClipReport:
        flac, quality = clip.flac, clip.utterance.quality
        seconds, speech_seconds = round(flac.seconds, 2), round(quality.speech_seconds, 2)
        recording = self.store.add_recording(speaker, clip.word, flac.digest, seconds, speech_seconds, flac.chunks())
        if recording is not None:
            descriptions = describe_utterance(clip.utterance, engine, clip.word)
            DerivedTables(self.store, engine).add_descriptions(recording, descriptions)
        return ClipReport(clip.label, seconds, speech_seconds, round(quality.snr_db or 0, 1), recording is not None)


class Importer(Enroller):
    """For the recordings of someone who is enrolled already, here or elsewhere. They are taken whole, all or none."""

    def check_merge(self, recordings: Sequence[StoredRecording], into: str) -> None:
        engine = self.cache.engine()
        request = into, [(recording, recording.word) for recording in recordings[:MOST_COMPARED]]
        (enrolment,) = prepare([request], self._preparer(engine))
        if self._is_someone_else(engine, enrolment):
            raise DifferentVoiceError(f"{recordings[0].speaker} and {into} sound like different people", FORCE)

    def _preparer(self, engine: Engine) -> Preparer:
        return partial(prepare_stored, engine)

    def _refuse_other_voices(self, engine: Engine, enrolment: PreparedEnrolment) -> None:
        if self._is_someone_else(engine, enrolment):
            name = enrolment.name
            cause = f"The {name} to be imported sounds like someone other than the {name} who is enrolled"
            remedy = "Rename one of them, or if they are one person, add --force"
            enrolment.errors.append(DifferentVoiceError(cause, remedy))
            enrolment.clips = []

    def _is_someone_else(self, engine: Engine, enrolment: PreparedEnrolment) -> bool:
        known = self._known_voice(engine, enrolment.name)
        return known is not None and holds_most(unlike_the_enrolled(engine, enrolment.clips, known), enrolment.clips)


def _groups(requests: Sequence[Request]) -> Iterator[list[Request]]:
    group: list[Request] = []
    for request in requests:
        group.append(request)
        if sum(len(recordings) for _, recordings in group) >= CLIPS_PER_COMMIT:
            yield group
            group = []
    if group:
        yield group
