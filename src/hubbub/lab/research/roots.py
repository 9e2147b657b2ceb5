"""Finding the recordings that the names in a trial list stand for."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from hubbub.audio import Recording
from hubbub.base.units import Array
from hubbub.corpus import audio_files
from hubbub.corpus.files import AUDIO_SUFFIXES
from hubbub.corpus.kaldi import read_pairs, read_utterances
from hubbub.errors import InputError
from hubbub.lab.research.keys import wav_scp_at
from hubbub.lab.research.trial_lists import TrialList

Found = dict[str, Recording]
"""The recordings behind one name, by key: one, or all of a speaker's."""


def find_recordings(trials: TrialList, roots: Sequence[Path], search: bool) -> dict[str, Found]:
    """Each name from the first root that has it. Only with `search` are the folders below the roots looked through.

    A name that none has gets a recording that will fail, unless that is true of most names.
    """
    kaldi = [_KaldiData(wav_scp) for wav_scp in map(wav_scp_at, roots) if wav_scp]
    folders = [_Folder(root) for root in roots if root.suffix.lower() != ".scp"]
    finders = [
        *(data.utterance for data in kaldi),
        *(data.speaker for data in kaldi),
        *(folder.file for folder in folders),
        *(folder.similar_file for folder in folders if search),
    ]
    found = {name: next(filter(None, (find(name) for find in finders)), {}) for name in trials.names}
    missing = [name for name in found if not found[name]]
    if 2 * len(missing) > len(found):
        cause = (
            f"{len(missing)} of the list's {len(found)} names, such as {missing[0]}, are not in {roots[0].absolute()}"
        )
        raise InputError(cause, "Give --root the folder where the paths start, or the wav.scp that has the ids")
    is_speaker = [name not in own and any(data.speaker(name) for data in kaldi) for name, own in found.items()]
    _check_sides_apart(trials, found, np.array(is_speaker))
    return found | {name: {name: Recording(folders[0].path / name if folders else name)} for name in missing}


def _check_sides_apart(trials: TrialList, found: dict[str, Found], is_speaker: Array) -> None:
    """A speaker's mean that holds the test utterance itself would make the trial too easy."""
    for pair in trials.pairs[is_speaker[trials.pairs].any(1)]:
        enrolment, test = (trials.names[side] for side in pair)
        if found[enrolment].keys() & found[test].keys():
            cause = f"In the trial of {enrolment} against {test}, one utterance is on both sides"
            raise InputError(cause, "Give --root the enrolment's data folder first, and then the test's")


class _KaldiData:
    def __init__(self, wav_scp: Path) -> None:
        self._utterances = read_utterances(wav_scp)
        self._utt2spk = wav_scp.with_name("utt2spk")

    def utterance(self, name: str) -> Found:
        return {name: self._utterances[name]} if name in self._utterances else {}

    def speaker(self, name: str) -> Found:
        return self._speakers.get(name, {})

    @cached_property
    def _speakers(self) -> dict[str, Found]:
        speakers: dict[str, Found] = defaultdict(dict)
        for utterance, speaker in read_pairs(self._utt2spk).items() if self._utt2spk.exists() else ():
            speakers[speaker] |= self.utterance(utterance)
        return speakers


class _Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise InputError(f"The root {path} is neither a folder nor a wav.scp")
        self.path = path

    def file(self, name: str) -> Found:
        path = self.path / name.replace("\\", "/")
        return self._found(path) if os.path.isfile(path) else {}  # noqa: PTH113 - it never raises

    def similar_file(self, name: str) -> Found:
        """The one file whose path ends in the name, in any case, with any extension, and with - or / between parts."""
        paths = self._endings.get("-".join(_parts(name)), [])
        if len(paths) > 1:
            raise InputError(
                f"{name} could be {paths[0]} or {paths[1]}", "Give --root the folder where its path starts"
            )
        return self._found(paths[0]) if paths else {}

    def _found(self, path: Path) -> Found:
        """The key does not depend on where the root lies, as it seeds the noise."""
        return {Path(os.path.relpath(path, self.path)).as_posix(): Recording(path)}

    @cached_property
    def _endings(self) -> dict[str, list[Path]]:
        endings = defaultdict(list)
        for path in audio_files(self.path):
            parts = _parts(path.relative_to(self.path).as_posix())
            for first in range(len(parts)):
                endings["-".join(parts[first:])].append(path)
        return endings


def _parts(name: str) -> list[str]:
    stem, dot, suffix = name.rpartition(".")
    return re.split(r"[/\\]", (stem if dot and suffix.lower() in AUDIO_SUFFIXES else name).casefold())
