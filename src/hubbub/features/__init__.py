"""Spectral features. Every function takes mono samples and returns one row per frame."""

from hubbub.features.cepstra import deltas, mfcc, plp
from hubbub.features.kaldi import fbank

__all__ = ["deltas", "fbank", "mfcc", "plp"]
