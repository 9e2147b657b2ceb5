"""Which voices of different recordings are the same person.

Groups of voices are joined for as long as `compare` would clearly take all their speech for one person's. Following
chains of nearest neighbours needs no table of all pairs, so memory grows only with the number of voices.
"""

from collections.abc import Sequence

import numpy as np

from hubbub.engines import Engine
from hubbub.engines.neural.backend import unit
from hubbub.recognition.decision import Calibration
from hubbub.speech.profile import Profile
from hubbub.timeline.naming import Appearances, separator_calibration
from hubbub.voices import Voice

LEAST_SCORE = 2.5  # `compare` accepts from 0, but here every voice has many chances to match a stranger
CANDIDATES = 8  # the groups with the highest cosines, of which the calibrated score chooses one


def link(recordings: Sequence[Sequence[Voice]], engine: Engine) -> list[Appearances]:
    """The people, in the order in which they are first heard. Two voices of one recording are never joined."""
    voices = {(place, position): voice for place, own in enumerate(recordings) for position, voice in enumerate(own)}
    described = {key: voice for key, voice in voices.items() if voice.embedding is not None}
    people = [dict([key]) for key in voices if key not in described]
    if len(recordings) > 1 and described:
        people += _Groups(described, separator_calibration(engine)).joined()
    else:
        people += [dict([key]) for key in described]
    return sorted(people, key=lambda person: min(person.items()))


class _Groups:
    """Each begins as one voice. A group that has been joined to another, or has no match left, is closed."""

    def __init__(self, voices: dict[tuple[int, int], Voice], calibration: Calibration) -> None:
        self._calibration = calibration
        self._members = [dict([key]) for key in voices]
        self._directions = np.array([voice.embedding for voice in voices.values()], np.float32)
        self._profiles = Profile.stack(voice.utterance.profile for voice in voices.values()).to_array()
        self._sums = self._directions * Profile.from_array(self._profiles).seconds[:, None]
        self._open = np.ones(len(voices), bool)
        self._in_recording: dict[int, set[int]] = {}
        for group, (place, _) in enumerate(voices):
            self._in_recording.setdefault(place, set()).add(group)

    def joined(self) -> list[dict[int, int]]:
        chain: list[int] = []
        while self._open.any():
            chain = chain or [int(self._open.argmax())]
            nearest = self._nearest(chain[-1])
            if nearest is None:
                self._open[chain.pop()] = False
            elif nearest in chain:
                self._join(nearest, chain[-1])
                del chain[chain.index(nearest) :]
            else:
                chain.append(nearest)
        return list(filter(None, self._members))

    def _nearest(self, group: int) -> int | None:
        """The open group that matches this one best, if any matches."""
        cosines = np.where(self._open, self._directions @ self._directions[group], -np.inf)
        cosines[[other for place in self._members[group] for other in self._in_recording[place]]] = -np.inf
        others = np.argpartition(cosines, -min(CANDIDATES, len(cosines)))[-CANDIDATES:]
        others = others[np.isfinite(cosines[others])]
        if not len(others):
            return None
        own, theirs = Profile.from_array(self._profiles[group]), Profile.from_array(self._profiles[others])
        scores, _ = self._calibration.same_voice(cosines[others], own, theirs)
        return int(others[scores.argmax()]) if scores.max() > LEAST_SCORE else None

    def _join(self, kept: int, gone: int) -> None:
        self._sums[kept] += self._sums[gone]
        self._directions[kept] = unit(self._sums[kept])
        self._profiles[kept] = Profile.merged([Profile.from_array(self._profiles[g]) for g in (kept, gone)]).to_array()
        for place in self._members[gone]:
            self._in_recording[place] ^= {kept, gone}
        self._members[kept] |= self._members[gone]
        self._members[gone], self._open[gone] = {}, False
