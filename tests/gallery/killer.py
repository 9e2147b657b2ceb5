"""Kills a process at random moments while it writes to a gallery, and checks the gallery after each kill."""

import os
import random
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from hubbub import Gallery, Recording, demo
from hubbub.base import parallel

parallel.WORKERS = 1  # threads do not survive a fork
CLIPS = [Recording(Recording(demo.clip("john"), start=n, end=n + 1).read(), 16_000) for n in range(3)]
KEPT = ["kept 1", "kept 2"]


def churn(path, action, number):
    with Gallery(path) as gallery:
        for step in range(10**6):
            if action == "switch":
                gallery.switch_engine(f"vq:size={2 ** (step % 3)}")
            else:
                gallery.enroll(f"{number} {step}", *CLIPS)
                if action == "remove":
                    gallery.remove(f"{number} {step}")


def check(path):
    with Gallery(path) as gallery:
        speakers, recogniser = gallery.speakers(), gallery.recogniser()
        assert {speaker.clips for speaker in speakers} == {3}
        assert sorted(recogniser.names) == sorted(speaker.name for speaker in speakers)
        assert set(KEPT) <= set(recogniser.names)
        assert recogniser.voiceprints.shape[1] == recogniser.engine.size
        assert np.allclose(recogniser.voiceprints, recogniser.voiceprints[0])
        for name in recogniser.names:
            assert sum(len(block) for audio in gallery.recordings(name) for block in audio.blocks()) == 48_000
            if name not in KEPT:
                gallery.remove(name)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT (SELECT count(*) FROM speakers), count(*) FROM audio").fetchone() == (2, 6)


def main(path, kills):
    with Gallery(path, engine="vq") as gallery:
        for name in KEPT:
            gallery.enroll(name, *CLIPS)
    chance, mid_write, journal = random.Random(0), Counter(), Path(f"{path}-journal")
    for number in range(kills):
        action = ("enroll", "remove", "switch")[number % 3]
        if not (child := os.fork()):
            try:
                churn(path, action, number)
            finally:
                os._exit(1)
        time.sleep(chance.uniform(0, 0.04))
        deadline = time.monotonic() + 5
        while number % 2 and not journal.exists() and time.monotonic() < deadline:  # every other kill awaits a write
            pass
        time.sleep(chance.uniform(0, 0.001))
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
        mid_write[action] += journal.exists()
        check(path)
    print(*mid_write.values())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
