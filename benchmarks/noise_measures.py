"""Does kurtosis predict the damage? Rank correlations between each measure of a noise and the errors that it causes.

The noises may include DATA/noise from training/pack.py. builtin was trained on those, so it takes no part.
"""

import argparse
from pathlib import Path

import numpy as np

import hubbub
from hubbub.base import figures
from hubbub.base.units import Array
from hubbub.lab.conditions import Condition
from hubbub.lab.experiment import Experiment
from hubbub.lab.metrics import Estimate, rank_correlation
from hubbub.lab.report.noises import NoiseFacts, describe_noises

SNRS = (10, 0)
OPTIONS = {"snr": ["clean", *SNRS], "probes": 4, "rule": "long-term"}


def measures_of(facts: NoiseFacts) -> dict[str, list[float]]:
    measures = facts.measures.values()
    distances = [facts.distances[Condition(noise, SNRS[0])] for noise in facts.measures]
    return {
        "kurtosis": list(facts.kurtosis.values()),
        "distance, amplitudes": [distance.amplitude.mean() for distance in distances],
        "distance, cepstra": [distance.cepstral.mean() for distance in distances],
        "flatness": [measured.flatness for measured in measures],
        "swing": [measured.fluctuation_db for measured in measures],
        "share in the speech band": [measured.speech_band_share for measured in measures],
        "share of a voice covered": [measured.masking() for measured in measures],
    }


def damage(run: Experiment, engine: str, metric: str) -> Array:
    """Per noise, over both SNRs."""
    return np.array([np.mean([run.metric(metric, engine, snr, n).value for snr in SNRS]) for n in run.scores.noises])


def correlation(measure: Array, errors: Array) -> Estimate:
    """The interval resamples noises."""
    picks = np.vstack(
        [np.arange(len(errors)), np.random.default_rng(0).integers(len(errors), size=(2000, len(errors)))]
    )
    return Estimate(rank_correlation(np.asarray(measure)[picks], errors[picks]))


def held_out_choice(measures: dict[str, list[float]], errors: list[Array]) -> dict[str, float]:
    """How often each measure is the best one on half of the noises, over all engines, and how it does on the rest."""
    table, random, results = np.array(list(measures.values())), np.random.default_rng(0), {}
    for _ in range(500):
        fit, test = np.array_split(random.permutation(table.shape[1]), 2)
        merits = [np.mean([rank_correlation(table[:, half], e[half]) for e in errors], axis=0) for half in (fit, test)]
        best = np.abs(merits[0]).argmax()
        results.setdefault(list(measures)[best], []).append(merits[1][best] * np.sign(merits[0][best]))
    return {f"{name} (chosen in {len(found) / 5:.0f} % of splits)": np.mean(found) for name, found in results.items()}


@figures.styled()
def draw(measures: dict[str, list[float]], errors: dict[str, Array], path: Path) -> None:
    shown = ("kurtosis", "share of a voice covered")
    figure, axes = figures.panels(len(shown) * len(errors), columns=len(errors), size=(3.0, 2.5))
    for panel, (measure, engine) in zip(axes, [(m, e) for m in shown for e in errors], strict=True):
        values = np.log10(measures[measure]) if measure == "kurtosis" else measures[measure]
        panel.scatter(values, errors[engine], s=12, color=figures.COLOURS[shown.index(measure)])
        panel.set(title=engine, xlabel=measure.replace("kurtosis", "log10 of the kurtosis"), ylabel="Error, %")
    figures.save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, metavar="FOLDER", help="of speaker/session/audio")
    parser.add_argument("--noise", type=Path, nargs="+", required=True, metavar="FOLDER", help="a file for each noise")
    parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="CAM++, as an ONNX file")
    parser.add_argument("--plot", type=Path, metavar="PNG")
    args = parser.parse_args()
    engines = {"campplus": str(args.model.absolute()), "gmm": "gmm", "vq": "vq:size=64"}
    run = hubbub.evaluate(args.corpus, noise=args.noise, engine=list(engines.values()), **OPTIONS)
    facts = describe_noises(run.mixer, run.scores.plan, SNRS[:1])
    # CAM++ seldom ranks wrongly, so its damage is in the names that it misses.
    errors = {name: damage(run, spec, "missed" if name == "campplus" else "error") for name, spec in engines.items()}
    measures = measures_of(facts)
    print(f"{len(run.scores.noises)} noises\n| Measure | {' | '.join(errors)} |")
    for name, values in measures.items():
        print(f"| {name} |" + "".join(f" {correlation(values, own):.2f} |" for own in errors.values()))
    for choice, merit in held_out_choice(measures, list(errors.values())).items():
        print(f"{choice}: {merit:.2f} on the noises left out")
    if args.plot:
        draw(measures, errors, args.plot)


if __name__ == "__main__":
    main()
