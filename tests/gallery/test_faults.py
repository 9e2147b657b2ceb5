"""Nothing is lost: kills, full disks, read-only and damaged files, many processes."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

from helpers import HUBBUB, ROOT, heard, json_lines, needs_posix, run, serving, voice, wav_bytes
from hubbub import Gallery, GalleryError, demo

JOHN, STRANGER = heard(voice("john")), heard(voice("norman"))


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@needs_posix
def test_200_kills_leave_whole_speakers_or_none(tmp_path):
    line = [sys.executable, ROOT / "tests/gallery/killer.py", tmp_path / "g.db", "200"]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    assert [int(kills) >= 3 for kills in done.stdout.split()] == [True] * 3, "too few kills fell within a write"


@needs_posix
@pytest.mark.parametrize(
    "command", [("enroll", "norman", demo.FOLDER / "norman/enrol.ogg"), ("engine", "gmm:deltas=2")]
)
def test_a_full_disk_changes_nothing(family, command):
    before = family.read_bytes()
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before) + 4096},) * 2)"
    assert "Free some space" in run(*command, "--gallery", family, status=2, first=limit).stderr
    assert json_lines(run("identify", demo.clip("john"), "--json", "--gallery", family))[0]["speaker"] == "john"
    assert family.read_bytes() == before


@contextmanager
def read_only_copy(path):
    """Root may write anywhere, so for a while it becomes nobody."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(path, folder))
        copy.chmod(0o444)
        copy.parent.chmod(0o555)
        if root := os.geteuid() == 0:
            os.seteuid(65534)
        try:
            yield copy
        finally:
            if root:
                os.seteuid(0)


@needs_posix
@pytest.mark.parametrize("outdated", [False, True])
def test_a_read_only_gallery_identifies_and_refuses_changes(gallery, outdated):
    expected = gallery.identify(JOHN)
    if outdated:
        execute(gallery.path, "UPDATE fingerprints SET text = 'old'")
    with read_only_copy(gallery.path) as path, Gallery(path) as copy:
        assert copy.identify(JOHN) == expected
        for change in (
            lambda: copy.enroll("norman", STRANGER),
            lambda: copy.remove("john"),
            lambda: copy.switch_engine("vq"),
        ):
            with pytest.raises(GalleryError, match=r"read-only.*work on a copy"):
                change()


@needs_posix
def test_a_read_only_gallery_from_the_first_release_opens_whole(gallery):
    gallery.identify(JOHN)  # loads the models while they can still be read
    with read_only_copy(ROOT / "tests/data/format1.db") as path, Gallery(path) as gallery:
        assert gallery.identify(JOHN).speaker == "Jöhn 约翰"


@needs_posix
def test_a_full_disk_does_not_stop_questions_after_an_upgrade(tmp_path):
    path = Path(shutil.copy(ROOT / "tests/data/format1.db", tmp_path))
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({path.stat().st_size},) * 2)"
    (result,) = json_lines(run("identify", demo.clip("cori"), "--json", "--gallery", path, first=limit))
    assert result["speaker"] == "Cori"


def test_voiceprints_of_older_weights_are_rebuilt_once(gallery):
    expected = gallery.identify(JOHN)
    execute(
        gallery.path,
        "UPDATE fingerprints SET text = 'old'; UPDATE speaker_voiceprints SET voiceprint = x'00'",
    )
    assert gallery.identify(JOHN) == expected
    assert "Rebuilding" not in run("identify", demo.clip("john"), "--gallery", gallery.path).stderr


@pytest.mark.parametrize("calibrated", [False, True])
def test_a_calibration_that_new_weights_outdate_is_not_dropped_in_silence(gallery, calibrated):
    gallery.set_calibration(gallery.recogniser().calibration if calibrated else None)
    execute(
        gallery.path,
        "UPDATE fingerprints SET text = 'old';"
        " UPDATE settings SET key = 'calibration of old' WHERE key LIKE 'calibration of %'",
    )
    assert ("hubbub calibrate" in run("identify", demo.clip("john"), "--gallery", gallery.path).stderr) == calibrated


def test_a_switch_that_fails_midway_changes_nothing(gallery):
    execute(gallery.path, "UPDATE audio SET flac = substr(flac, 1, 5000) WHERE clip = 3")
    before = gallery.path.read_bytes()
    with pytest.raises(GalleryError, match="damaged"):
        gallery.switch_engine("gmm")
    assert gallery.path.read_bytes() == before
    assert gallery.identify(JOHN).speaker == "john"


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda path: os.truncate(path, 50_000), "Restore a backup"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\xff" * (path.stat().st_size - 4096)),
            "Restore a backup",
        ),
        (lambda path: execute(path, "UPDATE speaker_voiceprints SET voiceprint = x'00'"), "Restore a backup"),
        (lambda path: execute(path, "UPDATE speaker_voiceprints SET profile = 7"), "Restore a backup"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "Upgrade hubbub"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "not a hubbub gallery"),
        (lambda path: path.write_bytes(wav_bytes(voice("john"))), "not a hubbub gallery"),
        (lambda path: path.write_text("x"), "not a hubbub gallery"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained_and_left_alone(family, spoil, advice):
    spoil(family)
    before = family.read_bytes()
    for use in (lambda gallery: gallery.identify(JOHN), lambda gallery: gallery.enroll("norman", STRANGER)):
        with pytest.raises(GalleryError, match=advice), Gallery(family) as gallery:
            use(gallery)
    assert family.read_bytes() == before


def test_eight_processes_enrol_while_a_server_identifies(family):
    clips = [demo.clip(name, number) for name in ("norman", "kristin") for number in (1, 2)]
    probe = wav_bytes(voice("john"))
    with serving("--gallery", family) as server, httpx.Client(base_url=server.url, timeout=120) as client:
        client.headers["Authorization"] = f"Bearer {server.token}"
        lines = [[*HUBBUB, "enroll", f"new {n // 2}", clips[n % 4], "--gallery", family] for n in range(8)]
        writers = [subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for line in lines]
        answers = set()
        while any(writer.poll() is None for writer in writers):
            answers.add(client.post("/v1/identify", files={"file": probe}).json()["speaker"])
        assert [writer.returncode for writer in writers] == [0] * 8
        assert answers == {"john"}
        assert [s["recordings"] for s in client.get("/v1/speakers").json()["speakers"]] == [1, 1, 1, 2, 2, 2, 2]


def test_processes_may_race_to_make_a_gallery(tmp_path):
    lines = [
        [*HUBBUB, "enroll", name, demo.clip("john"), "--engine", "vq", "--gallery", tmp_path / "g.db"]
        for name in "abcd"
    ]
    writers = [subprocess.Popen(line, stdout=subprocess.DEVNULL) for line in lines]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(Gallery(tmp_path / "g.db").speakers()) == 4
