import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from helpers import VOICES, heard, voice, write
from hubbub import Gallery
from hubbub.base import hub
from hubbub.voices.segmenters import PYANNOTE

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test opens a browser, or the user's own gallery and cache. Only those marked `hub` reach the model hub."""
    home = tmp_path_factory.mktemp("home")
    for variable in ("HUBBUB_TOKEN", "HUBBUB_GALLERY", "HUBBUB_WEBHOOK"):
        os.environ.pop(variable, None)
    os.environ |= {"HF_HUB_OFFLINE": "1", "HUBBUB_CACHE": str(home / "cache"), "BROWSER": "true"}
    os.environ |= dict.fromkeys(("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(home / "data"))


@pytest.fixture(scope="session")
def _cache_with_pyannote(_isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUBBUB_CACHE", str(folder))
        patch.delenv("HF_HUB_OFFLINE")
        hub.fetch(PYANNOTE)
    return folder


@pytest.fixture(autouse=True)
def _pyannote_if_marked(request, monkeypatch):
    if request.node.get_closest_marker("hub"):
        monkeypatch.setenv("HUBBUB_CACHE", str(request.getfixturevalue("_cache_with_pyannote")))


@pytest.fixture(params=["mask", pytest.param("pyannote", marks=pytest.mark.hub)])
def segmenter(request):
    """Runs a test once with each segmenter."""
    return request.param


@pytest.fixture(scope="session")
def _family(tmp_path_factory):
    path = tmp_path_factory.mktemp("family") / "family.db"
    with Gallery(path, engine="builtin") as gallery:
        for name in VOICES[:3]:
            gallery.enroll(name, heard(voice(name, "enrol")))
    return path


@pytest.fixture
def family(_family, tmp_path):
    """The path of a gallery with cori, john and ljspeech in it."""
    return shutil.copy(_family, tmp_path / "family.db")


@pytest.fixture
def gallery(family):
    with Gallery(family) as opened:
        yield opened


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The five demo voices, each with a session `first` to enrol on and a session `later`."""
    folder = tmp_path_factory.mktemp("corpus")
    for name in VOICES:
        write(folder / name / "first/enrol.wav", voice(name, "enrol"))
        write(folder / name / "later/1.wav", voice(name, "new1"))
        write(folder / name / "later/2.flac", voice(name, "new2"))
    return folder
