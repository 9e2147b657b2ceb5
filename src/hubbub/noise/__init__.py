"""How bad a noise is for identifying speakers."""

from hubbub.noise.distance import amplitude_distance, bhattacharyya, cepstral_distance, gaussian_distance
from hubbub.noise.kurtosis import kurtosis, kurtosis_class

__all__ = [
    "amplitude_distance",
    "bhattacharyya",
    "cepstral_distance",
    "gaussian_distance",
    "kurtosis",
    "kurtosis_class",
]
