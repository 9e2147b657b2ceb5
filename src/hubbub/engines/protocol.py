"""What an engine must do."""

from typing import Protocol

from hubbub.base.units import Array, Seconds
from hubbub.speech.mask import Frames


class Engine(Protocol):
    """Several threads may use an engine at once."""

    @property
    def spec(self) -> str:
        """The text that opens this engine again."""

    @property
    def identity(self) -> str:
        """What the user chose. A gallery never changes it by itself."""

    @property
    def fingerprint(self) -> str:
        """Differs whenever voiceprints would; a gallery then rebuilds them from its audio."""

    @property
    def family(self) -> str | None:
        """The name of the shipped calibration that fits it, if one does."""

    @property
    def embeds(self) -> bool:
        """True if descriptions are embeddings and scores cosines. Other scores mean little but beside each other."""

    @property
    def by_word(self) -> bool:
        """Whether each word has a voiceprint of its own."""

    @property
    def least_seconds(self) -> Seconds:
        """The least speech that it can judge."""

    def describe(self, piece: Frames) -> Array:
        """[rows, width] for a few seconds of speech. The rows of several pieces, stacked, describe them all."""

    def train(self, description: Array) -> Array:
        """A voiceprint, of the same shape for every speaker. If the engine embeds, its length is a weight."""

    def score(self, voiceprints: Array, description: Array) -> Array:
        """One score for each of the stacked voiceprints; higher is more alike."""
