"""Kaldi data folders: wav.scp, utt2spk and, if there is one, segments."""

from dataclasses import replace
from pathlib import Path

from hubbub.audio import Recording
from hubbub.corpus.entry import Entry
from hubbub.corpus.files import read_text
from hubbub.errors import InputError


def read_kaldi(folder: Path) -> list[Entry]:
    utterances = _utterances(folder / "wav.scp")
    speakers = read_pairs(folder / "utt2spk")
    if missing := [utterance for utterance in speakers if utterance not in utterances]:
        raise InputError(f"{folder}: wav.scp or segments has no usable line for {missing[0]}")
    return [replace(utterances[utterance], speaker=speaker) for utterance, speaker in speakers.items()]


def read_utterances(wav_scp: Path) -> dict[str, Recording]:
    """By their ids. A file called wav.scp is cut as the `segments` beside it says, if there is one."""
    return {utterance: entry.recording for utterance, entry in _utterances(wav_scp).items()}


def _utterances(wav_scp: Path) -> dict[str, Entry]:
    """Entries that have no speaker yet."""
    whole = {recording: Entry("", _file(text, wav_scp)) for recording, text in read_pairs(wav_scp).items()}
    segments = wav_scp.with_name("segments")
    if wav_scp.name != "wav.scp" or not segments.exists():
        return whole
    utterances = {}
    for utterance, text in read_pairs(segments).items():
        try:
            recording, start, end = text.split()[:3]
            utterances[utterance] = replace(
                whole[recording], start=float(start), end=None if end == "-1" else float(end)
            )
        except (KeyError, ValueError):
            raise InputError(f"{wav_scp.parent}: wav.scp or segments has no usable line for {utterance}") from None
    return utterances


def read_pairs(path: Path) -> dict[str, str]:
    """The first word of each line, and the rest of it."""
    pairs = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        match line.split(maxsplit=1):
            case [key, value]:
                pairs[key] = value.strip()
            case [key]:
                raise InputError(f"{path}: line {number} has nothing after {key}")
    return pairs


def _file(text: str, wav_scp: Path) -> Path:
    """Kaldi's relative paths start at the recipe's folder, which is some way above the data folder."""
    if text.endswith("|"):
        cause = f"{wav_scp} holds a command, and hubbub runs none: {text[:80]}"
        raise InputError(cause, "List the audio files themselves; hubbub decodes SPHERE, FLAC, MP3 and more")
    folder = wav_scp.parent
    places = [base / text for base in (folder, Path(), *folder.resolve().parents)]
    return next((place for place in places if place.exists()), places[0])
