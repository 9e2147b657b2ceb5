"""The networks that hubbub knows by name. A new one is a row here; training/calibrate.py can then fit its rule."""

from dataclasses import dataclass
from pathlib import Path

from hubbub.base.folders import DATA
from hubbub.base.hub import Pin
from hubbub.engines.neural.front_ends import MASKED, THREE_D_SPEAKER, FrontEnd


@dataclass(frozen=True)
class KnownModel:
    names: tuple[str, ...]
    """What users may call it. The first is the one that hubbub shows."""
    source: Pin | Path
    """A download, or a file in the package."""
    front_end: FrontEnd
    calibration: str | None = None
    """The name of its rule and its backend in data/calibration, and of its embedding in data/references.json.

    Without one it ranks speakers, and names them once the user has run `hubbub calibrate`.
    """
    tuned: bool = False
    """Whether a faster copy is written at first use. That copy is checked against the calibration's embedding."""

    @property
    def name(self) -> str:
        return self.names[0]


CAMPPLUS_FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
CAMPPLUS = Pin(
    "csukuangfj/speaker-embedding-models",
    CAMPPLUS_FILE,
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    cached_as=CAMPPLUS_FILE,
)

KNOWN_MODELS = [
    KnownModel(("campplus", "cam++"), CAMPPLUS, THREE_D_SPEAKER, "campplus", tuned=True),
    KnownModel(("builtin",), DATA / "voiceprint.onnx", MASKED, "builtin"),
]
"""Those with the fewest errors come first."""
BEST = KNOWN_MODELS[0]
BUNDLED = next(model for model in KNOWN_MODELS if isinstance(model.source, Path))


def known_model(name: str) -> KnownModel | None:
    return next((model for model in KNOWN_MODELS if name in model.names), None)
