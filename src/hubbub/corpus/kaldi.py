"""Kaldi data folders: wav.scp, utt2spk and, if there is one, segments."""

from pathlib import Path

from hubbub.corpus.entry import Entry
from hubbub.corpus.files import read_text
from hubbub.errors import InputError


def read_kaldi(folder: Path) -> list[Entry]:
    files = {recording: _file(text, folder) for recording, text in _pairs(folder / "wav.scp").items()}
    segments = _pairs(folder / "segments") if (folder / "segments").exists() else None
    entries = []
    for utterance, speaker in _pairs(folder / "utt2spk").items():
        try:
            recording, start, end = (utterance, "0", "-1") if segments is None else segments[utterance].split()[:3]
            entries.append(Entry(speaker, files[recording], "", "", float(start), None if end == "-1" else float(end)))
        except (KeyError, ValueError):
            raise InputError(f"{folder}: wav.scp or segments has no usable line for {utterance}") from None
    return entries


def _pairs(path: Path) -> dict[str, str]:
    pairs = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        match line.split(maxsplit=1):
            case [key, value]:
                pairs[key] = value.strip()
            case [key]:
                raise InputError(f"{path}: line {number} has nothing after {key}")
    return pairs


def _file(text: str, folder: Path) -> Path:
    """Kaldi's relative paths start at the recipe's folder, which is some way above the data folder."""
    if text.endswith("|"):
        cause = f"{folder / 'wav.scp'} holds a command, and hubbub runs none: {text[:80]}"
        raise InputError(cause, "List the audio files themselves; hubbub decodes SPHERE, FLAC, MP3 and more")
    places = [base / text for base in (folder, Path(), *folder.resolve().parents)]
    return next((place for place in places if place.exists()), places[0])
