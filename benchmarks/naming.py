"""How well `timeline` and `listen` name enrolled speakers: in built conversations, and in a real meeting."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from corpora import Split, read
from diarisers import annotation, parse_rttm
from inputs import Inputs
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.identification import IdentificationErrorRate

import hubbub
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.units import RATE, Array
from hubbub.timeline.turns import Turn

ROUNDS = 4


def recorded(gallery: hubbub.Gallery, samples: Array) -> list[Turn]:
    return gallery.timeline(samples, sample_rate=RATE).turns


def live(gallery: hubbub.Gallery, samples: Array) -> tuple[list[Turn], list[tuple[float, str | None]]]:
    """The turns, and who was shown at each moment."""
    listener = gallery.listen()
    statuses = listener.feed(samples)
    turns = [turn for status in statuses for turn in status.turns] + listener.finish()
    return turns, [(status.time, status.speaker) for status in statuses]


def wrong_share(turns: Iterable[Turn], truth: list[str | None]) -> float:
    """Of all the time, pauses included. Any unknown label is right for the stranger, and no label is wrong."""
    right = np.zeros(300 * len(truth), bool)
    expected = np.repeat(np.array(truth, object), 300)
    for turn in turns:
        span = slice(round(100 * turn.start), round(100 * turn.end))
        right[span] = expected[span] == (turn.speaker if turn.enrolled else None)
    return float(1 - right.mean())


def built(inputs: Inputs, engine: str, count: int, seed: int) -> None:
    """Three enrolled speakers, heard in another session, and a stranger take 3 s turns at 10 dB."""
    random, rows, delays = np.random.default_rng(seed), [], []
    splits = {speaker.name: Split.of(speaker) for speaker in inputs.find_speakers()}
    names = [name for name, split in splits.items() if len(split.cross) >= ROUNDS]
    noises = [Noise.load(path) for path in inputs.noises()]
    for number in range(count):
        talkers = random.choice(names, 4, replace=False).tolist()
        order = [(speaker, round_) for round_ in range(ROUNDS) for speaker in np.roll(range(4), 2 * round_)]
        clips = [splits[talkers[speaker]].cross[round_] for speaker, round_ in order]
        speech = np.concatenate([0.05 * clip / clip.std() for clip in clips])
        samples = mix_samples(speech, noises[number % len(noises)], 10, rule=SnrRule.LONG_TERM, seed=number).samples
        truth = [talkers[speaker] if speaker < 3 else None for speaker, _ in order]
        with hubbub.Gallery(None, engine=engine) as gallery:
            for name in talkers[:3]:
                gallery.enroll(name, splits[name].enrolment, sample_rate=RATE)
            turns, (pieces, shown) = recorded(gallery, samples), live(gallery, samples)
        changes = sum(a != b for (_, a), (_, b) in zip(shown, shown[1:], strict=False))  # noqa: RUF007
        rows.append((wrong_share(turns, truth), len({t.speaker for t in turns}), wrong_share(pieces, truth), changes))
        for position, name in enumerate(truth):
            found = [time - 3 * position for time, who in shown if who == name and 0 < time - 3 * position <= 3]
            delays += [min(found, default=np.inf)] if name else []
    wrong, voices, live_wrong, changes = np.mean(rows, axis=0)
    print(f"built, timeline: {wrong:.1%} wrong (worst {max(rows)[0]:.1%}), {voices:.1f} voices found of 4")
    print(f"built, listen: {live_wrong:.1%} wrong, {changes:.1f} changes shown for 16 turns,", end=" ")
    print(f"named after a median {np.median(delays):.2f} s, {np.mean(np.array(delays) <= 2):.0%} within 2 s")


def naming_error(excerpts: list[Path], system: Callable[[dict[str, Array], Array], Annotation]) -> float:
    """Enrol the speakers of one excerpt of a meeting and name those of the other, both ways round."""
    metric = IdentificationErrorRate(collar=0.25, skip_overlap=True)
    both = [(read(path), parse_rttm(path.with_suffix(".rttm").read_text())) for path in excerpts]
    for (source, known), (target, reference) in (both, both[::-1]):
        alone = known.extrude(known.get_overlap())
        enrolments = {name: _cut(source, alone.label_timeline(name)) for name in alone.labels()}
        metric(reference, system(enrolments, target), uem=Timeline([Segment(0, len(target) / RATE)]))
    return abs(metric)


def _cut(samples: Array, turns: Timeline) -> Array:
    return np.concatenate([samples[round(turn.start * RATE) : round(turn.end * RATE)] for turn in turns])


def meeting(excerpts: list[Path], engine: str) -> None:
    def name_turns(enrolments: dict[str, Array], samples: Array) -> Annotation:
        with hubbub.Gallery(None, engine=engine) as gallery:
            for name, speech in enrolments.items():
                gallery.enroll(name, speech, sample_rate=RATE, force=True)
            return annotation((turn.start, turn.end, turn.speaker) for turn in recorded(gallery, samples))

    print(f"meeting, identification error: {naming_error(excerpts, name_turns):.1%}")


def resemblyzer(excerpts: list[Path]) -> None:
    """Sixteen windows a second, as in its diarisation demo, but on the recording's own time."""
    from resemblyzer import VoiceEncoder, normalize_volume, preprocess_wav

    encoder, scored = VoiceEncoder("cpu", verbose=False), {}

    def sliding(threshold: float, voices: dict[str, Array], samples: Array) -> Annotation:
        if (key := samples.tobytes()) not in scored:
            _, windows, slices = encoder.embed_utterance(normalize_volume(samples, -30), return_partials=True, rate=16)
            known = np.array([encoder.embed_utterance(preprocess_wav(voice)) for voice in voices.values()])
            scored[key] = [(s.start + s.stop) / 2 / RATE for s in slices], windows @ known.T
        times, scores = scored[key]
        edges, names = [0, *np.convolve(times, [0.5, 0.5], "valid"), len(samples) / RATE], list(voices)
        return annotation(
            (edges[i], edges[i + 1], names[s.argmax()]) for i, s in enumerate(scores) if s.max() >= threshold
        )

    errors = {t: naming_error(excerpts, partial(sliding, t)) for t in np.arange(0.5, 0.92, 0.01)}
    print(f"Resemblyzer, identification error: {min(errors.values()):.1%} at {min(errors, key=errors.__getitem__):.2f}")


def run_all(inputs: Inputs, work: Path) -> None:
    for name, engine in inputs.engines().items():
        print(f"\n{name}")
        built(inputs, engine, count=24, seed=1)
        if inputs.meeting:
            meeting(inputs.meeting, engine)
    if inputs.meeting and find_spec("resemblyzer"):
        resemblyzer(inputs.meeting)
