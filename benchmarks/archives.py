"""Timelines of many recordings, and names on transcripts.

links   Episodes of three people, in which each session of a speaker serves once; and notes of one sentence each.
        linked  returns that have the label which that person has most often, in percent
        mixed   labels that are mainly one person in one recording and another in another, in percent
words   The turns of real meetings and broadcasts, spoken by people who were enrolled in another session. A made-up
        transcript is laid over the turns. The figures are the words outside overlap that get the right name.
hours   The time and memory of `hubbub timeline` on 10 and on 100 episodes of six minutes.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import corpora
import numpy as np
import timing
from conversations import build, without_pauses
from corpora import RATE, Array, Speaker
from diarisers import parse_rttm
from pyannote.core import Annotation
from pyannote.core import Segment as Span

from hubbub import Gallery, Recording
from hubbub.timeline.timeline import Timeline
from hubbub.timeline.transcripts import Segment, Transcript, Word

PER_EPISODE = 3
LEAST_SESSION_SECONDS, MOST_SESSION_SECONDS = 5, 30
DRY = np.ones(1)


class Scene(NamedTuple):
    """The rooms and noises to record in."""

    rooms: list[Array]
    noises: list[Array]
    random: np.random.Generator

    def record(self, truth: Annotation, speech: dict[str, Array], snr_db: float | None) -> Array:
        """With no SNR, it is a studio."""
        levels = {label: samples * 10 ** (self.random.uniform(-4, 4) / 20) for label, samples in speech.items()}
        if snr_db is None:
            return build(truth, levels, DRY)
        samples = build(truth, levels, self.rooms[self.random.integers(len(self.rooms))])
        noise = corpora.random_stretch(self.noises[self.random.integers(len(self.noises))], len(samples), self.random)
        return samples + noise * samples.std() / noise.std() * 10 ** (-snr_db / 20)


def links(options: argparse.Namespace, speakers: list[Speaker], scene: Scene, work: Path) -> None:
    rows = {
        "episodes": _episodes(speakers, scene, None),
        "episodes, each in a room at 15 dB": _episodes(speakers, scene, 15),
        "notes": _notes(speakers, scene.random),
    }
    print(f"{'':36}{'files':>8}{'returns':>9}{'linked':>8}{'labels':>8}{'mixed':>7}")
    for row, recordings in rows.items():
        truths, paths = [], []
        for truth, samples in recordings:
            truths.append(truth)
            paths.append(work / corpora.random_name(scene.random))
            corpora.write(paths[-1], samples)
        with Gallery(None, engine=options.engine) as gallery:
            timelines = gallery.archive(paths, keep=options.keep).timelines
        returns, linked, labels, mixed = _count_links(truths, timelines)
        print(f"{row:36}{len(paths):8}{returns:9}{100 * linked / returns:8.1f}{labels:8}{100 * mixed / labels:7.1f}")


def _episodes(speakers: list[Speaker], scene: Scene, snr_db: float | None) -> Iterator[tuple[Annotation, Array]]:
    sessions = [(speaker.name, files) for speaker in speakers for files in speaker.sessions]
    casts: list[dict[str, Array]] = []
    for position in scene.random.permutation(len(sessions)):
        name, files = sessions[position]
        speech = without_pauses(corpora.read_joined(files))[: MOST_SESSION_SECONDS * RATE]
        if len(speech) >= LEAST_SESSION_SECONDS * RATE:
            casts += [] if any(len(cast) < PER_EPISODE and name not in cast for cast in casts) else [{}]
            next(cast for cast in casts if len(cast) < PER_EPISODE and name not in cast)[name] = speech
    for cast in casts:
        truth = _taking_turns({name: len(speech) / RATE for name, speech in cast.items()}, scene.random)
        yield truth, scene.record(truth, cast, snr_db)


def _taking_turns(seconds: dict[str, float], random: np.random.Generator) -> Annotation:
    truth, now, left = Annotation(), 0.5, dict(seconds)
    while waiting := [name for name in left if left[name] >= 1]:
        for name in waiting:
            length = min(left[name], random.uniform(2, 8))
            truth[Span(now, now + length)] = name
            now, left[name] = now + length + random.uniform(0, 0.8), left[name] - length
    return truth


def _notes(speakers: list[Speaker], random: np.random.Generator) -> Iterator[tuple[Annotation, Array]]:
    files = [(speaker.name, file) for speaker in speakers for file in speaker.files()]
    for position in random.permutation(len(files)):
        name, file = files[position]
        truth, samples = Annotation(), corpora.read(file)
        truth[Span(0, len(samples) / RATE)] = name
        yield truth, samples


def _count_links(truths: list[Annotation], timelines: list[Timeline]) -> tuple[int, int, int, int]:
    """In each recording, a person has the label that covers most of their turns, and the other way round."""
    labels_of: dict[str, Counter[object]] = defaultdict(Counter)
    people_of: dict[str, set[str]] = defaultdict(set)
    for truth, timeline in zip(truths, timelines, strict=True):
        found = parse_rttm(timeline.to_rttm())
        common = truth * found
        for person, seconds in zip(truth.labels(), common, strict=True):
            labels_of[person][found.labels()[seconds.argmax()] if seconds.any() else object()] += 1
        for label, seconds in zip(found.labels(), common.T, strict=True):
            people_of[label] |= {truth.labels()[seconds.argmax()]} if seconds.any() else set()
    returns = sum(labels.total() - 1 for labels in labels_of.values())
    linked = sum(max(labels.values()) - 1 for labels in labels_of.values())
    return returns, linked, len(people_of), sum(len(people) > 1 for people in people_of.values())


class SpokenWord(NamedTuple):
    word: Word
    speaker: str
    alone: bool


def words(options: argparse.Namespace, speakers: list[Speaker], scene: Scene, work: Path) -> None:
    kinds = {"word times": (8, True), "segments of 8 s": (8, False), "segments of 25 s": (25, False)}
    print(f"{'':20}" + "".join(f"{kind:>18}" for kind in kinds) + f"{'words':>8}")
    for row, snr_db in (("studio", None), ("room at 30 dB", 30), ("room at 10 dB", 10)):
        right: Counter[str] = Counter()
        counted = 0
        for truth, timeline in _conversations(options, speakers, scene, snr_db):
            spoken = _made_up_words(truth, scene.random)
            counted += sum(word.alone for word in spoken)
            for kind, (seconds, timed) in kinds.items():
                passages = timeline.with_transcript(_transcript(spoken, seconds, timed, scene.random)).passages
                given = [passage.speaker for passage in passages for _ in passage.text.split()]
                right[kind] += sum(
                    word.alone and word.speaker == name for word, name in zip(spoken, given, strict=True)
                )
        print(f"{row:20}" + "".join(f"{100 * right[kind] / counted:18.1f}" for kind in kinds) + f"{counted:8}")


def _conversations(
    options: argparse.Namespace, speakers: list[Speaker], scene: Scene, snr_db: float | None
) -> Iterator[tuple[Annotation, Timeline]]:
    returning = [speaker for speaker in speakers if len(speaker.sessions) > 1]
    for path in sorted(options.turns.rglob("*.rttm")):
        truth, speech = parse_rttm(path.read_text()), {}
        with Gallery(None, engine=options.engine) as gallery:
            for label, position in zip(truth.labels(), scene.random.permutation(len(returning)), strict=False):
                longest, second, *_ = returning[position].longest_first()
                speech[label] = without_pauses(corpora.read_joined(longest))
                gallery.enroll(label, corpora.read_joined(second), sample_rate=RATE)
            recording = Recording(scene.record(truth, speech, snr_db), RATE)
            yield truth, gallery.archive(recording, keep=options.keep).timelines[0]


def _made_up_words(truth: Annotation, random: np.random.Generator) -> list[SpokenWord]:
    """Each person has a pace of their own. A turn ends a sentence, or one time in five a clause or nothing."""
    spoken, overlap = [], truth.get_overlap()
    paces = {label: random.uniform(0.05, 0.08) for label in truth.labels()}  # seconds a letter
    for turn, _, label in truth.support().itertracks(yield_label=True):
        letters = random.integers(2, 9, max(1, round(turn.duration / 6 / paces[label])))
        lengths = (letters + 1) * random.lognormal(0, 0.3, len(letters))
        edges = turn.start + turn.duration * np.cumsum([0, *lengths]) / lengths.sum()
        marks = random.choice(["", ",", "."], len(letters), p=[0.85, 0.08, 0.07])
        marks[-1] = random.choice(["", ",", "."], p=[0.1, 0.1, 0.8])
        for count, mark, start, end in zip(letters, marks, edges, edges[1:], strict=False):
            spoken.append(SpokenWord(Word(start, end, "x" * count + mark), label, not overlap.crop(Span(start, end))))
    return _in_one_line(spoken)


def _in_one_line(spoken: list[SpokenWord]) -> list[SpokenWord]:
    """A transcriber follows one talker at a time, and drops what is said over them."""
    kept: list[SpokenWord] = []
    for word in spoken:
        if not kept or word.word.start >= kept[-1].word.end - 0.05:
            kept.append(word)
    return kept


def _transcript(spoken: list[SpokenWord], seconds: float, timed: bool, random: np.random.Generator) -> Transcript:
    """As Whisper errs: its segments ignore speakers, its times are 0.1 s off, and its words run on over pauses."""
    groups: list[list[Word]] = [[]]
    for (word, _, _), following in zip(spoken, [*spoken[1:], spoken[-1]], strict=True):
        start, end = np.array([word.start, max(word.end, following.word.start)]) + random.normal(0, 0.1, 2)
        groups[-1].append(Word(max(0, start), max(0, start, end), word.text))
        if end - groups[-1][0].start > seconds * (0.6 if word.text.endswith(".") else 1.2):
            groups.append([])
    segments = [Segment(g[0].start, g[-1].end, " ".join(word.text for word in g), g) for g in groups if g]
    return Transcript("made up", segments if timed else [replace(segment, words=()) for segment in segments])


def hours(options: argparse.Namespace, speakers: list[Speaker], scene: Scene, work: Path) -> None:
    speech = {speaker.name: without_pauses(corpora.read_joined(speaker.files())) for speaker in speakers}
    for number in range(100):
        cast = {name: speech[name] for name in scene.random.choice(list(speech), PER_EPISODE, replace=False)}
        samples = scene.record(_taking_turns(dict.fromkeys(cast, 111.0), scene.random), cast, 30)
        corpora.write(work / f"episodes/{number // 10}/{number}.flac", samples)
    with Gallery(work / "voices.db") as gallery:
        gallery.switch_engine(options.engine)
    for count, folder in ((10, work / "episodes/0"), (100, work / "episodes")):
        seconds, megabytes = timing.process("timeline", folder, "--json", "--gallery", work / "voices.db")
        print(f"{count} episodes, {count / 10:g} h: {seconds:.0f} s and {megabytes:.0f} MB", flush=True)


PARTS = {"links": links, "words": words, "hours": hours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--engine", default="campplus", help="an engine's name, or the path of a model")
    corpora.add_corpus_options(parser)
    parser.add_argument("--half", type=int, choices=(0, 1), help="every second speaker; hubbub was tuned on half 0")
    parser.add_argument("--rooms", type=Path, required=True, metavar="FOLDER", help="impulse responses")
    parser.add_argument("--turns", type=Path, metavar="FOLDER", help="RTTM files to build conversations on, for words")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the diarisations here for the next run")
    parser.add_argument("--seed", type=int, default=1, help="hubbub was tuned on 0")
    options = parser.parse_args()
    if options.part == "words" and not options.turns:
        parser.error("words needs --turns")
    speakers = corpora.find_speakers(options.corpus, options.speakers)
    speakers = speakers if options.half is None else speakers[options.half :: 2]
    noises = [noise for name, noise in corpora.read_folder(options.noise).items() if name != "tv"]  # which is talk
    scene = Scene(list(corpora.read_folder(options.rooms).values()), noises, np.random.default_rng(options.seed))
    with tempfile.TemporaryDirectory() as work:
        PARTS[options.part](options, speakers, scene, Path(work))


if __name__ == "__main__":
    main()
