"""The voices heard so far in one recording or stream, and which of them are enrolled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hubbub.base import names
from hubbub.base.units import Array, Seconds
from hubbub.engines import separator_for
from hubbub.engines.neural.backend import unit
from hubbub.engines.utterance import Utterance
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.same_voice import same_voice_odds
from hubbub.results import Result
from hubbub.speech.mask import Frames
from hubbub.speech.profile import Profile
from hubbub.speech.quality import Quality
from hubbub.timeline.turns import Turn

SAME_ODDS = 1.2
MOST_ROWS = 3000  # of a description that is not an embedding


@dataclass(frozen=True, eq=False)
class Sample:
    """Speech by one person, as both engines have heard it. Samples add up."""

    embedding: Array  # by the separator, as long as its seconds of speech
    description: Array | None  # by the gallery's engine, if that is another
    quality: Quality
    parts: int = 1

    def __add__(self, other: "Sample") -> "Sample":
        rows = None
        if self.description is not None and other.description is not None:
            rows = np.concatenate([self.description, other.description])
            rows = rows[:: -(-len(rows) // MOST_ROWS)]
        return Sample(self.embedding + other.embedding, rows, self.quality + other.quality, self.parts + other.parts)

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.quality)

    @cached_property
    def whole(self) -> tuple[Array, Profile]:
        """Its embedding and profile, as one long clip."""
        return unit(self.embedding), self.profile

    @cached_property
    def typical(self) -> tuple[Array, Profile]:
        """The mean of its parts. Unlike `whole`, that does not grow surer when the same words come again."""
        mean = replace(self.profile, seconds=self.profile.seconds / self.parts)
        return self.embedding / self.quality.speech_seconds, mean


@dataclass(eq=False)
class Cluster:
    sample: Sample
    verdict: Result  # of the gallery, on the whole sample
    successor: "Cluster | None" = None  # the cluster that this one turned out to be

    @property
    def name(self) -> str | None:
        return self.verdict.speaker

    def resolved(self) -> "Cluster":
        cluster = self
        while cluster.successor:
            cluster = cluster.successor
        return cluster


class Clustering:
    def __init__(self, recogniser: Recogniser, false_accept: float) -> None:
        self.recogniser, self.separator = recogniser, separator_for(recogniser.engine)
        self.clusters: list[Cluster] = []
        self._false_accept = false_accept
        self._numbers: dict[Cluster, str] = {}
        self._count = 0

    def hear(self, frames: Frames) -> Sample:
        """The frames must hold some speech."""
        frames, engine = frames[frames.near_speech()], self.recogniser.engine
        description = engine.describe(frames) if self.recogniser.names and engine is not self.separator else None
        return Sample(self.separator.describe(frames)[0], description, Quality.of(frames))

    def candidate(self, sample: Sample) -> Cluster:
        """A cluster who has not been admitted yet."""
        description = sample.embedding[None] if self.recogniser.engine is self.separator else sample.description
        enough = sample.quality.speech_seconds >= self.recogniser.engine.least_seconds
        voice = Utterance(description if enough else None, sample.quality)
        return Cluster(sample, self.recogniser.identify(voice, top=1, false_accept=self._false_accept))

    def update(self, cluster: Cluster, sample: Sample) -> None:
        cluster.sample, cluster.verdict = sample, self.candidate(sample).verdict

    def affinities(self, cluster: Cluster, others: Sequence[Cluster], whole: bool = False) -> Array:
        """The log odds of being each of the others. Where both are named, the gallery has settled it."""
        if not others:
            return np.zeros(0)
        (embedding, own), *views = (m.sample.whole if whole else m.sample.typical for m in (cluster, *others))
        embeddings, profiles = np.array([view[0] for view in views]), Profile.stack(view[1] for view in views)
        odds = same_voice_odds(self.separator, embeddings @ embedding, own, profiles)
        if cluster.name:
            odds += [0 if not other.name else 100 if other.name == cluster.name else -100 for other in others]
        return odds

    def admit(self, newcomers: Iterable[Cluster]) -> None:
        """Add clusters, then join the likeliest pair for as long as it is likely enough."""
        self.clusters += newcomers
        clusters, count = list(self.clusters), len(self.clusters)
        odds = np.array([self.affinities(cluster, clusters) for cluster in clusters]).reshape(count, count)
        np.fill_diagonal(odds, -np.inf)
        while count and odds.max() > SAME_ODDS:
            kept, gone = sorted(divmod(int(odds.argmax()), count))
            self.merge(clusters[kept], clusters[gone])
            alive = np.array([cluster.successor is None for cluster in clusters])
            odds[kept] = odds[:, kept] = np.where(alive, self.affinities(clusters[kept], clusters), -np.inf)
            odds[gone] = odds[:, gone] = odds[kept, kept] = -np.inf

    def merge(self, kept: Cluster, gone: Cluster) -> None:
        self.update(kept, kept.sample + gone.sample)
        gone.successor = kept
        self.clusters.remove(gone)

    def label(self, cluster: Cluster) -> str:
        """The name, or "unknown 1" and so on in the order of asking."""
        cluster = cluster.resolved()
        if cluster.name:
            return cluster.name
        while cluster not in self._numbers:
            self._count += 1
            if f"unknown {self._count}" not in self._taken:
                self._numbers[cluster] = f"unknown {self._count}"
        return self._numbers[cluster]

    def turn(self, cluster: Cluster, start: Seconds, end: Seconds) -> Turn:
        verdict = cluster.resolved().verdict
        return Turn(start, end, self.label(cluster), verdict.accepted, verdict.confidence if verdict else None)

    @cached_property
    def _taken(self) -> set[str]:
        return {names.key(name) for name in self.recogniser.names if name[:7].lower() == "unknown"}
