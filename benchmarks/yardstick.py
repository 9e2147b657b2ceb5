"""Score speaker identifiers from the outside, with many speakers enrolled.

Two speakers in three enrol 24 s from one session, and the rest are strangers. Probes come from the enrolment's
session and from others. The SNR is the probe's power over the noise's long-term power, as in Openshaw et al.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import corpora
import numpy as np
import trials
from comparison import Rows, compare, new_parser
from corpora import Array, Split
from identifiers import IDENTIFIERS
from trials import Kind, Probe, Trial, error_rates

RIVALS = 8


def make_probes(options: argparse.Namespace, work: Path) -> list[Probe]:
    """Writes the enrolments and the probes into `work`."""
    random, noises, probes = np.random.default_rng(options.seed), _noises(options), []
    for speaker, kind, clip in _clips(options, work):
        for snr in options.snr:
            for name in [""] if snr == "clean" else random.permutation(list(noises))[: options.noises]:
                samples = _with_noise(clip, noises[name], float(snr), random) if name else clip
                probes.append(Probe(work / "probes" / corpora.random_name(random), speaker, kind, snr, name))
                corpora.write(probes[-1].path, samples)
    return probes


def _noises(options: argparse.Namespace) -> dict[str, Array]:
    if not options.rivals:
        return corpora.read_folder(options.noise)
    return {rival.name: corpora.read_joined(rival.files()) for rival in corpora.find_speakers([options.noise], RIVALS)}


def _clips(options: argparse.Namespace, work: Path) -> Iterator[tuple[str, Kind, Array]]:
    speakers = corpora.find_speakers(options.corpus, options.speakers)
    speakers.sort(key=lambda speaker: len(speaker.sessions) > 1)  # those with one session serve best as strangers
    for position, speaker in enumerate(speakers):
        split = Split.of(speaker, options.probe_seconds)
        if position < len(speakers) // 3:
            yield from ((speaker.name, "stranger", clip) for clip in split.enrolment_clips() + split.same + split.cross)
            continue
        corpora.write(work / "enrol" / speaker.name / "voice.wav", split.enrolment)
        yield from ((speaker.name, "same", clip) for clip in split.same)
        yield from ((speaker.name, "cross", clip) for clip in split.cross)


def _with_noise(clip: Array, noise: Array, snr_db: float, random: np.random.Generator) -> Array:
    gain = clip.std() / noise.std() * 10 ** (-snr_db / 20)
    return clip + gain * corpora.random_stretch(noise, len(clip), random)


def score(answered: list[Trial], by_noise: bool) -> Rows:
    groups: dict[str, list[Trial]] = {}
    for trial in answered:
        groups.setdefault(trial[0].condition, []).append(trial)
    if by_noise:
        for probe, answer in sorted(answered, key=lambda trial: (trial[0].condition, trial[0].noise)):
            if probe.noise:
                groups.setdefault(f"{probe.condition} {probe.noise}", []).append((probe, answer))
    return {label: error_rates(group) for label, group in groups.items()}


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = new_parser(f"{__doc__}\n{trials.COLUMNS}", IDENTIFIERS)
    corpora.add_corpus_options(parser)
    parser.add_argument(
        "--rivals", action="store_true", help=f"--noise is a corpus; {RIVALS} of its speakers are the noises"
    )
    parser.add_argument("--snr", nargs="+", default=["clean", "10", "0"], metavar="DB", help="numbers, or clean")
    parser.add_argument("--noises", type=int, default=1, metavar="N", help="how many of the noises each probe meets")
    parser.add_argument("--probe-seconds", type=float, default=3, metavar="S", help="the length of a probe")
    parser.add_argument("--by-noise", action="store_true", help="add a row for each noise")
    return parser.parse_args(arguments)


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as work:
        probes = make_probes(options, Path(work))

        def run(name: str, model: str) -> list[Trial]:
            return trials.ask(name, model, Path(work), probes)

        compare(options, f"enrolment and {len(probes)} probes", run, lambda answered: score(answered, options.by_noise))


if __name__ == "__main__":
    main()
