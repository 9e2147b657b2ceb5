"""What the two papers' recognisers share: options in the name, and k-means."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from hubbub.base.units import Array, Seconds
from hubbub.errors import EngineError

VERSION = 1  # raise it when features or training change, and galleries rebuild their voiceprints
MOST_TRAINING_FRAMES = 60_000
CHUNK_VALUES = 1 << 20


@dataclass(frozen=True)
class CepstralEngine:
    """The fields of a subclass are its options."""

    name: ClassVar[str]
    by_word: ClassVar[bool] = False
    embeds: ClassVar[bool] = False
    least_seconds: ClassVar[Seconds] = 0.3

    @classmethod
    def with_options(cls, text: str) -> Self:
        """From text such as "size=16,offset=1000"."""
        kinds = {field.name: field.type if field.type in (int, float) else str for field in fields(cls)}
        options = {}
        for option in filter(str.strip, text.lower().split(",")):
            key, _, value = map(str.strip, option.partition("="))
            if key not in kinds:
                raise EngineError(f"The engine {cls.name} has no option {key!r}", f"It has {', '.join(kinds)}")
            try:
                options[key] = kinds[key](value)
            except ValueError:
                wanted = "a whole number" if kinds[key] is int else "a number"
                raise EngineError(f"The option {key} of {cls.name} must be {wanted}, not {value!r}") from None
        return cls(**options)

    def check(self, option: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise EngineError(f"The option {option} of {self.name} must be {wanted}, not {getattr(self, option)!r}")

    @property
    def spec(self) -> str:
        changed = [
            f"{field.name}={str(value).removesuffix('.0')}"
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        ]
        return f"{self.name}:{','.join(changed)}".removesuffix(":")

    @property
    def identity(self) -> str:
        return self.spec

    @property
    def fingerprint(self) -> str:
        return f"{self.spec}/{VERSION}"

    @property
    def family(self) -> str | None:
        return self.name

    @staticmethod
    def thinned(frames: Array) -> Array:
        return frames[:: -(-len(frames) // MOST_TRAINING_FRAMES)]


def in_chunks(frames: Array, values_per_frame: int) -> Iterator[Array]:
    step = max(16, CHUNK_VALUES // values_per_frame)
    return (frames[first : first + step] for first in range(0, len(frames), step))


def nearest(frames: Array, centres: Array) -> Array:
    return (frames @ centres.T - 0.5 * np.square(centres).sum(1)).argmax(1)


def refine(frames: Array, centres: Array, rounds: int) -> Array:
    """Lloyd's algorithm. A centre that wins no frame moves to the frame that is served worst."""
    before = None
    for _ in range(rounds):
        cells = nearest(frames, centres)
        if before is not None and np.array_equal(cells, before):
            break
        members = (cells == np.arange(len(centres))[:, None]).astype(np.float32)
        counts = members.sum(1)
        centres, before = members @ frames / np.maximum(counts, 1)[:, None], cells
        if len(empty := np.flatnonzero(counts == 0)):
            worst_first = np.argsort(-np.square(frames - centres[cells]).sum(1), kind="stable")
            centres[empty] = frames[np.resize(worst_first, len(empty))]
    return centres
