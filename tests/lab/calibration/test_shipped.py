import numpy as np
import pytest

from helpers import CAMPPLUS, SHARED, heard, needs_shared
from hubbub import Gallery, Recording, evaluate
from hubbub.corpus import read_corpus
from hubbub.lab.trials import group

pytestmark = needs_shared
ENGINES = {"builtin": "builtin", "campplus": str(CAMPPLUS)}


@pytest.fixture(scope="module")
def unseen():
    """26 people who took no part in any fit, each as recordings of five digits."""
    entries = [entry for name in ("digits", "arabic-digits") for entry in read_corpus(SHARED / "speech" / name)]
    people = {}
    for name, own in group(entries, "speaker").items():
        order = np.random.default_rng(0).permutation(len(own))[:60].reshape(12, 5)
        people[name] = [np.concatenate([Recording(own[index].file).read() for index in row]) for row in order]
    return people


@pytest.mark.parametrize("engine", ENGINES)
def test_people_whom_the_fit_never_met_are_named_and_strangers_are_not(unseen, engine):
    """All say the same ten words at 8 kHz, which is as hard as a shared microphone, and has its limit of 5 %."""
    names, own, strangers = list(unseen), [], []
    for first in range(3):
        members = names[first::6]
        with Gallery(None, engine=ENGINES[engine]) as gallery:
            for name in members:
                gallery.enroll(name, *map(heard, unseen[name][:8]), force=True)
            for name in names:
                results = gallery.identify_many(map(heard, unseen[name][8:]))
                (own if name in members else strangers).extend((name, result.speaker) for result in results)
    assert np.mean([named is not None for _, named in strangers]) <= 0.05
    assert np.mean([named == name for name, named in own]) >= 0.8


# On the studio's one microphone, 10 % missed cannot hold beside 5 % of strangers: its actors say the same sentences,
# and the bar that keeps them out costs about a third of the true clips in noise.
@pytest.mark.parametrize(("corpus_name", "most_named", "most_missed"), [("librispeech", 2.5, 10), ("studio", 5, 45)])
def test_the_shipped_rules_keep_their_rates_on_the_speakers_of_the_fit(corpus_name, most_named, most_missed):
    """This notices a change in the features that calls for a new fit. It says nothing of new speakers."""
    study = evaluate(SHARED / "speech" / corpus_name, noise="pink", snr=[10], engine=list(ENGINES.values()), probes=4)
    assert max(study.metric("strangers_named", engine, 10).value for engine in ENGINES.values()) <= most_named
    assert study.metric("missed", ENGINES["campplus"], 10, session="same").value < most_missed
