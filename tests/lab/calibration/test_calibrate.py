import shutil

import numpy as np

from helpers import SHARED, VOICES, conversation, heard, needs_shared, run, voice, write
from hubbub import Gallery, Recording
from hubbub.engines import open_engine
from hubbub.lab.calibration import own_site, site_audio
from hubbub.recognition.decision import shipped

READERS = SHARED / "speech/librispeech"


def test_a_family_of_three_calibrates_on_what_it_enrolled(family, tmp_path):
    evening = np.concatenate([conversation("john", "john")[0], voice("norman", "enrol")])
    television = write(tmp_path / "television.wav", np.column_stack([np.zeros_like(evening), evening]))
    done = run("calibrate", "--strangers", television, "--channel", 2, "--gallery", family)
    assert "sounds like john, and was left out" in done.stderr
    assert "3 speakers and 1 other voice" in done.stdout
    assert "cannot show how a look-alike would score" in done.stdout
    with Gallery(family) as gallery:
        assert gallery.recogniser().calibration.best.bar["one"] >= shipped("builtin").best.bar["one"]
        assert [gallery.identify(heard(voice(name))).speaker for name in VOICES] == [*VOICES[:3], None, None]


def test_a_look_alike_in_the_family_raises_the_bar():
    with Gallery(None, engine="builtin") as gallery:
        for name, half in zip(("john", "twin"), np.array_split(voice("john", "enrol"), 2), strict=True):
            gallery.enroll(name, heard(half))
        gallery.enroll("cori", heard(voice("cori", "enrol")))
        fitted = own_site.calibrate(open_engine("builtin"), site_audio.of_gallery(gallery))
    assert fitted.shift > 2


def test_two_voices_are_too_few(gallery):
    gallery.remove("john")
    assert "three voices" in run("calibrate", "--gallery", gallery.path, status=2).stderr


def test_a_papers_engine_needs_many_speakers(corpus, tmp_path):
    done = run("calibrate", corpus, "--engine", "gmm", "--gallery", tmp_path / "g.db", status=2)
    assert "takes 10 speakers" in done.stderr


@needs_shared
def test_calibration_makes_an_unknown_model_usable(tmp_path):
    """It is fitted on 20 speakers, enrols 10 others, and meets strangers who are in neither group."""
    speakers = sorted(READERS.iterdir())
    for folder in speakers[:20]:
        shutil.copytree(folder, tmp_path / "site" / folder.name, copy_function=shutil.copyfile)
    clips = {folder.name: sorted(folder.rglob("*.flac")) for folder in speakers[20:]}
    enrolled, strangers = list(clips)[:10], list(clips)[10:]
    probes = [clips[name][1] for name in enrolled]
    with Gallery(tmp_path / "g.db", engine=str(SHARED / "models/voiceprint.onnx")) as gallery:
        for name in enrolled:
            gallery.enroll(name, *clips[name][0:-1:2], force=True)
        assert not any(gallery.identify_many(probes))
        assert "names nobody" in run("calibrate", tmp_path / "site", "--gallery", gallery.path).stdout
        assert sum(r.speaker == name for r, name in zip(gallery.identify_many(probes), enrolled, strict=True)) >= 7
        others = [Recording(path, end=3) for name in strangers for path in clips[name][:5]]
        assert np.mean([result.accepted for result in gallery.identify_many(others)]) < 0.06
        run("calibrate", "--reset", "--gallery", gallery.path)
        assert not any(gallery.identify_many(probes))
