"""The two small networks that go with each separator. training/voices.py fits them."""

from dataclasses import dataclass
from functools import cache

from hubbub.base.folders import DATA
from hubbub.base.networks import Network, open_network
from hubbub.base.units import Array


@dataclass(frozen=True)
class VoiceModels:
    grouping: Network
    activity: Network

    @staticmethod
    @cache
    def of(family: str | None) -> "VoiceModels":
        return VoiceModels(*(open_network(DATA / f"voices/{family}-{job}.onnx") for job in ("grouping", "activity")))

    def same_voice(self, features: Array) -> Array:
        """Log odds, [pairs], from `Clusters.pair_features`."""
        return self.grouping.run(None, {"x": features})[0]

    def is_active(self, features: Array) -> Array:
        """Log odds, [voices, steps], from `activity.chunk_features`."""
        return self.activity.run(None, {"x": features})[0]
