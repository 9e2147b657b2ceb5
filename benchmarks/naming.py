"""How well `timeline` and `listen` follow conversations: built ones, and real meetings beside Resemblyzer."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate

import hubbub
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.units import RATE, Array
from hubbub.corpus import audio_files, read_corpus
from hubbub.lab.trials import split_speakers
from hubbub.timeline.turns import Turn

TURN = 3 * RATE
SCORING = {"collar": 0.25, "skip_overlap": True}
WHOLE = Timeline([Segment(0, 30)])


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


def built(shared: Path, engine: str, count: int, seed: int) -> None:
    """Three enrolled speakers, heard in another session, and a stranger take 3 s turns at 10 dB."""
    random, rows, delays = np.random.default_rng(seed), [], []
    splits = split_speakers(read_corpus(shared / "speech/librispeech"), 24)
    splits = [split for split in splits if sum(entry.end - entry.start for entry in split.cross) >= 12]
    noises = [Noise.load(path) for path in audio_files(shared / "noise/test")]
    for number in range(count):
        talkers = [splits[index] for index in random.choice(len(splits), 4, replace=False)]
        audio = [np.concatenate([entry.recording.read() for entry in split.cross]) for split in talkers]
        order = [(speaker, round_) for round_ in range(4) for speaker in np.roll(range(4), 2 * round_)]
        clips = [audio[speaker][round_ * TURN :][:TURN] for speaker, round_ in order]
        speech = np.concatenate([0.05 * clip / clip.std() for clip in clips])
        samples = mix_samples(speech, noises[number % len(noises)], 10, rule=SnrRule.LONG_TERM, seed=number).samples
        truth = [talkers[speaker].speaker if speaker < 3 else None for speaker, _ in order]
        with hubbub.Gallery(None, engine=engine) as gallery:
            for split in talkers[:3]:
                gallery.enroll(split.speaker, *(entry.recording for entry in split.enrolment))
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


def reference(shared: Path, name: str) -> Annotation:
    rows = [line.split() for line in (shared / f"conversation/{name}.rttm").read_text().splitlines()]
    return annotation((float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows)


def annotation(turns: Iterable[tuple[float, float, str]]) -> Annotation:
    result = Annotation()
    for track, (start, end, speaker) in enumerate(turns):
        result[Segment(start, end), track] = speaker
    return result


def naming_error(shared: Path, system: Callable[[dict[str, Array], Array], Annotation]) -> float:
    """Enrol the speakers of one meeting excerpt and name those of the other, both ways round."""
    metric = IdentificationErrorRate(**SCORING)
    for known, other in (("dev00", "dev01"), ("dev01", "dev00")):
        source, target = (hubbub.Recording(shared / f"conversation/{name}.flac").read() for name in (known, other))
        alone = (truth := reference(shared, known)).extrude(truth.get_overlap())
        voices = {
            name: np.concatenate(
                [source[round(s.start * RATE) : round(s.end * RATE)] for s in alone.label_timeline(name)]
            )
            for name in alone.labels()
        }
        metric(reference(shared, other), system(voices, target), uem=WHOLE)
    return abs(metric)


def meetings(shared: Path, engine: str) -> None:
    def follow(voices: dict[str, Array], samples: Array) -> Annotation:
        with hubbub.Gallery(None, engine=engine) as gallery:
            for name, voice in voices.items():
                gallery.enroll(name, voice, sample_rate=RATE)
            return annotation((turn.start, turn.end, turn.speaker) for turn in recorded(gallery, samples))

    print(f"meetings, identification error: {naming_error(shared, follow):.1%}")
    metric = DiarizationErrorRate(**SCORING)
    for path in audio_files(shared / "conversation"):
        found, truth = follow({}, hubbub.Recording(path).read()), reference(shared, path.stem)
        error = metric(truth, found, uem=WHOLE)
        print(f"  {path.stem}, empty gallery: {error:.1%}, {len(found.labels())} voices of {len(truth.labels())}")
    print(f"meetings, diarisation error: {abs(metric):.1%}")


def resemblyzer(shared: Path) -> None:
    """Sixteen windows a second, as in its diarisation demo, but on the recording's own time."""
    from resemblyzer import VoiceEncoder, normalize_volume, preprocess_wav

    encoder, scored = VoiceEncoder("cpu", verbose=False), {}

    def sliding(threshold: float, voices: dict[str, Array], samples: Array) -> Annotation:
        if (key := samples.tobytes()) not in scored:
            _, windows, slices = encoder.embed_utterance(normalize_volume(samples, -30), return_partials=True, rate=16)
            known = np.array([encoder.embed_utterance(preprocess_wav(voice)) for voice in voices.values()])
            scored[key] = [(s.start + s.stop) / 2 / RATE for s in slices], windows @ known.T
        times, scores = scored[key]
        edges, names = [0, *np.convolve(times, [0.5, 0.5], "valid"), 30], list(voices)
        return annotation((*edges[i : i + 2], names[s.argmax()]) for i, s in enumerate(scores) if s.max() >= threshold)

    errors = {t: naming_error(shared, lambda *audio, t=t: sliding(t, *audio)) for t in np.arange(0.5, 0.92, 0.01)}
    print(f"Resemblyzer, identification error: {min(errors.values()):.1%} at {min(errors, key=errors.get):.2f}")


def run_all(shared: Path, work: Path) -> None:
    for engine in (str(shared / "models/campplus.onnx"), "builtin"):
        print(f"\n{Path(engine).stem}")
        built(shared, engine, count=24, seed=1)  # the timeline's constants were chosen on seed 0
        meetings(shared, engine)
    if find_spec("resemblyzer"):
        resemblyzer(shared)
