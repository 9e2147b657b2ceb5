"""Labelled recordings, from the folders and tables in which people keep them."""

from hubbub.corpus.entry import Entry
from hubbub.corpus.files import audio_files, expand
from hubbub.corpus.layouts import read_corpus

__all__ = ["Entry", "audio_files", "expand", "read_corpus"]
