"""From files, folders and wav.scp to recordings, each under a key of its own."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from hubbub.audio import Recording, Source
from hubbub.corpus import expand
from hubbub.corpus.kaldi import read_utterances
from hubbub.errors import InputError


def wav_scp_at(path: Path) -> Path | None:
    """The path itself if it is a Kaldi list of recordings, or the one in a Kaldi data folder."""
    if path.suffix.lower() == ".scp":
        return path
    return path / "wav.scp" if os.path.isfile(path / "wav.scp") else None  # noqa: PTH113 - it never raises


def keyed_recordings(
    sources: Sequence[Source], sample_rate: int | None = None, channel: int | None = None
) -> dict[str, Recording]:
    """The key is a file's name, its path below a folder that was given, its id in a wav.scp, or the position of
    audio that is not a file. Where two files would share a key, all files go by their paths as given.
    """
    found = [item for position, source in enumerate(sources) for item in _keyed(source, position, sample_rate)]
    unique = list({long: (short, long, recording) for short, long, recording in found}.values())
    clash = len({short for short, _, _ in unique}) < len(unique)
    return {long if clash else short: Recording.of(recording, channel=channel) for short, long, recording in unique}


def _keyed(source: Source, position: int, sample_rate: int | None) -> Iterator[tuple[str, str, Recording]]:
    """A short key, a long one that no other recording has, and the recording."""
    if not isinstance(source, str | os.PathLike):
        yield str(position), str(position), Recording.of(source, sample_rate)
    elif wav_scp := wav_scp_at(Path(source)):
        if not (utterances := read_utterances(wav_scp)):
            raise InputError(f"{wav_scp} lists no recordings")
        yield from ((key, f"{wav_scp.as_posix()}:{key}", recording) for key, recording in utterances.items())
    else:
        for file in expand([source]):
            path = Path(file)
            short = path.name if path == Path(source) else path.relative_to(source).as_posix()
            yield short, path.as_posix(), Recording(file)
