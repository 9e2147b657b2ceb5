"""The two small networks that go with each separator. training/voices.py fits them."""

from dataclasses import dataclass
from functools import cache

from hubbub.base.folders import DATA
from hubbub.base.networks import Network, open_network
from hubbub.base.units import Array
from hubbub.voices.turns import Activity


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

    def activity_of(self, features: Array) -> Activity:
        """From `activity.chunk_features`."""
        odds, counts = self.activity.run(None, {"x": features})
        return Activity.of(odds, counts[0])
