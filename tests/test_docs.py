"""Every `sh` and `python` block in the manual runs, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import RATE, ROOT, conversation, needs_posix, transcode, voice, write
from hubbub import demo

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "training/README.md"]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@needs_posix
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, corpus, tmp_path):
    transcode(tmp_path / "ana.m4a", voice("cori", "enrol"), "aac")
    transcode(tmp_path / "ben-again.mp3", voice("john"), "libmp3lame")
    write(tmp_path / "ben.wav", voice("john", "enrol"))
    write(tmp_path / "kitchen.wav", voice("cori"))
    write(tmp_path / "meeting.wav", conversation("cori", "john", "cori")[0])
    write(
        tmp_path / "room.wav", np.exp(-np.arange(RATE // 4) / 200) * np.random.default_rng(0).normal(0, 0.2, RATE // 4)
    )
    write(tmp_path / "episodes/1.flac", conversation("cori", "john", "cori", "john")[0])
    write(tmp_path / "episodes/2.flac", conversation("cori", "norman", "john", "norman")[0])
    for name in ("meeting", "episodes/1", "episodes/2"):
        (tmp_path / f"{name}.srt").write_text("1\n00:00:00,000 --> 00:00:08,000\nIs the oven on? I turned it off.\n")
    (tmp_path / "voices.csv").write_text("speaker,file\nBen,ben.wav\n")
    (tmp_path / "noises").mkdir()
    shutil.copy(demo.NOISES["crowd"], tmp_path / "noises")
    shutil.copytree(corpus, tmp_path / "voices")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_DATA_HOME": str(tmp_path / "data"), "HOME": str(tmp_path)}
    for language, code in blocks(page):
        line = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
