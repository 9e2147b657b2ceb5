"""Galleries for the shipped calibrations, in folds that each hold out some speakers, rooms and noises."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from settings import DEVICE, PLAIN, ROOM, SITE, SITES, TELEPHONE

from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.lab.calibration.galleries import Draw, Population, draw_seconds, draw_size
from hubbub.lab.calibration.simulation import ENROLMENT_SECONDS, SimulatedSpeaker
from hubbub.recognition.voiceprints import Description, train_voiceprints

FOLDS = 4
APART, STUDIO, READERS = CORPORA = ("librispeech", "studio", "vctk")
"""The first has a microphone for each speaker, and the others one for all."""
CORPUS_SHARES = (0.5, 0.35, 0.15)
CAMPPLUS_SHARES = (0.4, 0.2, 0.4)  # its hardest strangers are among the readers, and builtin's in the studio
EITHER, OWN_SITE = "plain or telephone", "own site"
SITE_NAMES = [f"{SITE} {number}" for number in range(len(SITES))]
ENROLLED_IN = {EITHER: [PLAIN, TELEPHONE], OWN_SITE: SITE_NAMES}
"""Galleries whose members each enrol in one of several settings."""
SETTING_SHARES = {
    **{(PLAIN, PLAIN): 0.32, (PLAIN, ROOM): 0.22, (PLAIN, DEVICE): 0.07, (PLAIN, TELEPHONE): 0.15},
    **{(TELEPHONE, TELEPHONE): 0.04, (EITHER, PLAIN): 0.03, (EITHER, TELEPHONE): 0.01},
    **{(OWN_SITE, OWN_SITE): 0.07, (OWN_SITE, PLAIN): 0.03, **{(site, site): 0.01 for site in SITE_NAMES}},
}
"""Of the galleries, by where people enrol and where they are heard."""
TOPPED_UP = {f"{PLAIN} and {name}": name for name in (TELEPHONE, *SITE_NAMES)}
"""Enrolments to which 8 s from another setting were added, as a miss advises."""
TOP_UP_SHARES = {
    **{(kind, added): 0.04 if added == TELEPHONE else 0.01 for kind, added in TOPPED_UP.items()},
    **{(kind, PLAIN): 0.003 for kind in TOPPED_UP},
}

# The share of strangers to let through. Those on one microphone are held to a looser rate, as they cannot always be
# told from the rest, and 1 % of them would cost every household many misses. Each aim was chosen by the rates
# that it gives on held-out speakers, which differ from it: the fit pulls the bars of the kinds towards each other.
LARGE = 10
TELEPHONE_CAUTION = {"campplus": 0.52, "builtin": 0.7, "gmm": 0.7, "vq": 0.7}  # a line hides a shared microphone
SAME_LINE_CAUTION = 0.25  # the simulated calls come by different lines, while a real gallery's often share one
AIMS = {
    "campplus": {APART: 0.018, "large": 0.01, STUDIO: 0.025, READERS: 0.0095, SITE: 0.03},
    "builtin": {APART: 0.012, "large": 0.005, STUDIO: 0.013, READERS: 0.03, SITE: 0.03},
    "gmm": {APART: 0.01, "large": 0.008, STUDIO: 0.015, READERS: 0.015, SITE: 0.015},
    "vq": {APART: 0.01, "large": 0.008, STUDIO: 0.015, READERS: 0.015, SITE: 0.015},
}


def add_top_ups(engine: Engine, speaker: SimulatedSpeaker) -> None:
    """For an engine that embeds, a voiceprint as long as its seconds stands for the clip behind it."""
    for (kind, added), seconds in product(TOPPED_UP.items(), ENROLMENT_SECONDS):
        both = [*speaker.voiceprints[PLAIN, seconds], *speaker.voiceprints[added, 8]]
        clips = [Description("", own.values[None] * own.profile.seconds, own.profile, own.band) for own in both]
        speaker.voiceprints[kind, seconds] = train_voiceprints(engine, clips)


def fold_of_each(population: Population) -> Array:
    """[probes, 3]: the fold of each probe's speaker, room and noise; -1 for none, and for those of a site."""
    folds = np.array([(0, probe.room, probe.noise) for probe in population.probes])
    folds[:, 0] = population.speaker
    folds[[probe.setting.startswith(SITE) for probe in population.probes], 1:] = -1
    return np.where(folds < 0, -1, folds % FOLDS)


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    population: Population  # under a backend whose fit left this fold out
    corpus: Array  # by speaker

    @cached_property
    def setting(self) -> Array:
        return np.array([probe.setting for probe in self.population.probes])

    @cached_property
    def _probes(self) -> dict[tuple[str, str], Array]:
        """Those of the fold's own speakers, by corpus and setting."""
        speaker = self.population.speaker
        settings = {name: self.setting == name for name in np.unique(self.setting)}
        settings[OWN_SITE] = np.isin(self.setting, SITE_NAMES)
        own = {corpus: (speaker % FOLDS == self.number) & (self.corpus[speaker] == corpus) for corpus in CORPORA}
        return {(c, name): np.flatnonzero(own[c] & chosen) for c in CORPORA for name, chosen in settings.items()}

    def draw_any(self, random: np.random.Generator) -> Draw:
        corpus = str(
            random.choice(CORPORA, p=CAMPPLUS_SHARES if self.population.engine.family == "campplus" else CORPUS_SHARES)
        )
        shares = SETTING_SHARES | (TOP_UP_SHARES if self.population.engine.embeds else {})
        settings = list(shares)[random.choice(len(shares), p=np.array(list(shares.values())) / sum(shares.values()))]
        return self.draw(corpus, draw_size(self.population.engine, random), settings, draw_seconds(random), random)

    def draw(
        self,
        corpus: str,
        size: int,
        settings: tuple[str, str],
        seconds: float,
        random: np.random.Generator,
        wanted: Array | None = None,
    ) -> Draw:
        """A gallery with some of the fold's speakers in it, and others left out. `wanted` picks among the probes."""
        members = self._members(corpus, size, random)
        enrolled_in = random.choice(ENROLLED_IN.get(settings[0], settings[:1]), len(members))
        probes = self._probes[corpus, settings[1]]
        is_member = self.population.speaker[probes, None] == members
        # On one microphone, the hardest strangers are those of the enrolment's session.
        suits = is_member.any(1) | (corpus == APART) | (self.population.source[probes] != "cross")
        if settings[1] == OWN_SITE:
            suits &= ~is_member.any(1) | (self.setting[probes] == enrolled_in[is_member.argmax(1)])
        if wanted is not None:
            suits &= wanted[is_member.any(1).astype(int), probes]
        kinds = {member: (setting, seconds) for member, setting in zip(members, enrolled_in, strict=True)}
        return self.population.draw(kinds, probes[suits], random, self._aim(corpus, size, *settings))

    def _aim(self, corpus: str, size: int, enrolled_in: str, heard_in: str) -> float:
        kind = SITE if heard_in in SITE_NAMES else "large" if size >= LARGE else APART
        family = self.population.engine.family
        aim = AIMS[family][kind if corpus == APART else corpus]
        if heard_in != TELEPHONE:
            return aim
        return aim * (SAME_LINE_CAUTION if enrolled_in in (TELEPHONE, EITHER) else TELEPHONE_CAUTION[family])

    def _members(self, corpus: str, size: int, random: np.random.Generator) -> Array:
        speakers = np.flatnonzero(self.corpus == corpus)
        own = random.permutation(speakers[speakers % FOLDS == self.number])
        inside, *outside = own[: 1 + max(2, len(own) // 3)]
        return np.append(inside, random.permutation(np.setdiff1d(speakers, [inside, *outside])))[:size]
