"""`hubbub score`: the cosine of each trial in a list, and the error rates over all of them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from hubbub.audio import Recording
from hubbub.base.outputs import protect, replacing
from hubbub.base.progress import Progress
from hubbub.base.text import write_csv
from hubbub.base.units import Array, Decibels
from hubbub.engines.neural.backend import unit
from hubbub.errors import InputError
from hubbub.lab.conditions import AddedNoise, PathText, several
from hubbub.lab.defaults import TARGET_PRIOR
from hubbub.lab.metrics import Detection
from hubbub.lab.research.embedding import Embedder, Embeddings
from hubbub.lab.research.roots import Found, find_recordings
from hubbub.lab.research.trial_lists import TrialList, read_trials
from hubbub.lab.systems import EngineChoice, engine_for

BLOCK = 4096  # trials scored at once
DIGITS = 6  # of a score; the error rates are those of the scores as they are written


class ScoredTrial(NamedTuple):
    enrolment: str
    test: str
    score: float | None
    target: bool | None


@dataclass(frozen=True, eq=False)
class TrialScores:
    """Iterating over it gives each trial, in the order of the list."""

    trials: TrialList
    scores: Array
    """The cosine of each trial; NaN where a recording failed. Such trials count in no error rate."""
    failed: dict[str, str]
    """Why each of those recordings failed."""
    engine: str
    target_prior: float = TARGET_PRIOR

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[ScoredTrial]:
        names, labels = self.trials.names, self.is_target
        for row, ((enrolment, test), value) in enumerate(zip(self.trials.pairs, map(float, self.scores), strict=True)):
            target = None if labels is None else bool(labels[row])
            yield ScoredTrial(names[enrolment], names[test], None if math.isnan(value) else value, target)

    @property
    def is_target(self) -> Array | None:
        return self.trials.is_target

    @cached_property
    def detection(self) -> Detection | None:
        """None unless trials of both kinds were scored."""
        scored = np.isfinite(self.scores)
        if self.is_target is None or len(np.unique(self.is_target[scored])) < 2:
            return None
        return Detection.of(self.scores[scored], self.is_target[scored])

    @property
    def eer(self) -> float | None:
        """The equal error rate, in percent."""
        return 100 * float(self.detection.equal_error_rate()[0]) if self.detection else None

    @property
    def min_dcf(self) -> float | None:
        """The least normalised detection cost at `target_prior`, where both kinds of error cost 1."""
        return float(self.detection.min_dcf(self.target_prior)[0]) if self.detection else None

    def summary(self) -> dict[str, Any]:
        return {
            "engine": self.engine,
            "trials": len(self),
            "targets": None if self.is_target is None else int(self.is_target.sum()),
            "unscored": int(np.isnan(self.scores).sum()),
            "eer": self.eer,
            "min_dcf": self.min_dcf,
            "target_prior": self.target_prior,
        }

    def write(self, file: IO[str]) -> None:
        """Kaldi's form: enrolment, test, score and any label. A trial without a score has no line."""
        labels = {None: "", True: " target", False: " nontarget"}
        for enrolment, test, value, target in self:
            if value is not None:
                file.write(f"{enrolment} {test} {value:.{DIGITS}f}{labels[target]}\n")

    def save(self, path: PathText) -> None:
        """As CSV if the name ends in .csv, and otherwise in Kaldi's form."""
        with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            if draft.suffix.lower() == ".csv":
                write_csv(file, ScoredTrial._fields, self)
            else:
                self.write(file)

    def plot(self, path: PathText) -> None:
        """The DET curve, as PNG, SVG or PDF."""
        from hubbub.base import figures
        from hubbub.lab.report.charts import det_curve

        if not self.detection:
            raise InputError("A DET plot needs scores for both target and nontarget trials")
        title = f"{Path(self.engine).name}: EER {self.eer:.2f} %, minDCF {self.min_dcf:.3f}"
        figures.save(det_curve(self.detection, title), Path(path))


def score(
    trials: PathText,
    *,
    root: PathText | Sequence[PathText] = (),
    engine: EngineChoice | None = None,
    noise: PathText | Sequence[PathText] = (),
    snr: Decibels | None = None,
    seed: int = 0,
    target_prior: float = TARGET_PRIOR,
    channel: int | None = None,
    output: PathText | None = None,
    plot: PathText | None = None,
    scheduler: str | None = None,
    on_progress: Progress | None = None,
) -> TrialScores:
    """Score a VoxCeleb or Kaldi trial list, embedding each recording once.

    `root` is the folder where the list's paths start, or the wav.scp that has its ids; by default, the list's own
    folder and then the current one. With `noise` and `snr`, in dB, every recording gets noise. `output` and `plot`
    are files for the scores and the DET curve.
    """
    if not 0 < target_prior < 1:
        raise InputError(f"The target prior must lie between 0 and 1, not at {target_prior}")
    if bool(noise) != (snr is not None):
        raise InputError("A noise and an SNR go together", "Give both, as in: --noise white --snr 5")
    listed = read_trials(Path(trials))
    roots = [Path(path) for path in several(root)]
    found = find_recordings(listed, roots or [Path(trials).parent, Path()], search=bool(roots))
    recordings = {key: Recording.of(item, channel=channel) for own in found.values() for key, item in own.items()}
    _check_outputs(listed, [trials, *(str(item.source) for item in recordings.values())], output, plot)
    added = None if snr is None else AddedNoise.load(several(noise), snr, seed, recordings.values())
    opened = engine_for(engine)
    embeddings = Embedder(opened, scheduler, added, on_progress).embed(recordings)
    cosines = _cosines(_vectors(found, embeddings), listed.pairs)
    scores = TrialScores(listed, cosines, embeddings.failed, opened.spec, target_prior)
    if output:
        scores.save(output)
    if plot:
        scores.plot(plot)
    return scores


def _check_outputs(trials: TrialList, inputs: list[PathText], output: PathText | None, plot: PathText | None) -> None:
    """Whatever would stop them from being written should show before the run."""
    outputs = [Path(path) for path in (output, plot) if path]
    protect(inputs, *outputs)
    if plot:
        from hubbub.base.figures import check_picture

        check_picture(Path(plot))
        if trials.is_target is None:
            raise InputError("A DET plot needs a list with labels")
    for path in outputs:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from error


def _vectors(found: Mapping[str, Found], embeddings: Embeddings) -> Array:
    """For each name, the direction of the mean of its embeddings; NaN if it has none."""
    vectors = np.full((len(found), embeddings.vectors.shape[1]), np.nan, np.float32)
    for row, keys in enumerate(found.values()):
        if own := [embeddings[key] for key in keys if key in embeddings]:
            vectors[row] = np.sum(own, 0)
    return unit(vectors)


def _cosines(vectors: Array, pairs: Array) -> Array:
    blocks = (pairs[first : first + BLOCK] for first in range(0, len(pairs), BLOCK))
    cosines = [np.einsum("td,td->t", vectors[block[:, 0]], vectors[block[:, 1]]) for block in blocks]
    return np.concatenate(cosines, dtype=float).round(DIGITS)
