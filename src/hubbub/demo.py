"""The demo's clips: synthetic Piper voices and generated noise, made by training/demo_clips.py."""

from pathlib import Path

from hubbub.base.folders import DATA
from hubbub.gallery import Gallery

FOLDER = DATA / "demo"
ENROLLED = {"Cori": "cori", "John": "john", "LJ": "ljspeech"}
STRANGER = "norman"
NOISES = {"engine": str(FOLDER / "engine.ogg"), "crowd": str(FOLDER / "crowd.ogg"), "white": "white", "pink": "pink"}


def clip(voice: str, number: int = 1) -> Path:
    """A sentence that was not enrolled."""
    return FOLDER / voice / f"new{number}.ogg"


def make_gallery() -> Gallery:
    """In memory, so nothing is left behind."""
    gallery = Gallery(None, engine="builtin")
    for name, voice in ENROLLED.items():
        gallery.enroll(name, FOLDER / voice / "enrol.ogg")
    return gallery
