"""The features that each family of networks was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hubbub.base.units import Array
from hubbub.features import kaldi
from hubbub.speech.mask import OVERLAP, Frames


@dataclass(frozen=True)
class FrontEnd:
    window: kaldi.WindowName = "povey"
    full_scale: float = 1
    """The size of the largest sample in training."""
    reads_mask: bool = False
    """Whether the network also takes the mask's shares. Such a network subtracts each band's mean itself."""

    def inputs(self, piece: Frames) -> list[Array]:
        """[1, frames, 80] for each of the network's inputs."""
        power = piece.power
        if self.window != "povey":
            power = kaldi.BANKS[self.window](np.pad(piece.samples.ravel(), OVERLAP // 2, "reflect"))
        log = kaldi.levelled_log(power, self.full_scale)
        return [log[None], piece.share[None]] if self.reads_mask else [(log - log.mean(0))[None]]


THREE_D_SPEAKER = FrontEnd()
WESPEAKER = FrontEnd("hamming", 32768)
MASKED = FrontEnd(reads_mask=True)


def front_end_for(inputs: Sequence[str], metadata: Mapping[str, str]) -> FrontEnd:
    """For a model that is not known. WeSpeaker's exporter writes no metadata, and calls the input "feats"."""
    if "share" in inputs:
        return MASKED
    framework = metadata.get("framework", "wespeaker" if inputs[0] == "feats" else "")
    return WESPEAKER if framework == "wespeaker" else THREE_D_SPEAKER
