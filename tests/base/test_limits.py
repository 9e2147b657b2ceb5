"""Past a limit, a quick refusal in little memory; below it, memory that does not grow with the recording."""

import os
import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from helpers import HUBBUB, RATE, conversation, run, wav_bytes
from hubbub.base import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files, RLIMIT_DATA and wait4")

CAPPED = "resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2); resource.setrlimit(resource.RLIMIT_CPU, (10, 10))"


def test_a_recording_past_the_limit_is_refused_unread(family, tmp_path):
    size = (limits.MOST_HOURS * 3600 + 1) * 4000 * 2
    (path := tmp_path / "days.wav").write_bytes(wav_bytes(np.zeros(0), 4000)[:40] + struct.pack("<I", size))
    os.truncate(path, 44 + size)
    for command in (("identify",), ("timeline",), ("noise",), ("enroll", "x")):
        assert "48 hours" in run(*command, path, "--gallery", family, status=2, first=CAPPED).stderr


def test_a_mix_past_its_limit_is_refused_unread(tmp_path):
    size = 3 * 3600 * RATE * 2
    (path := tmp_path / "hours.wav").write_bytes(wav_bytes(np.zeros(0))[:40] + struct.pack("<I", size))
    os.truncate(path, 44 + size)
    assert "2 hours" in run("mix", path, "white", "--snr", "0", "-o", tmp_path / "x.wav", status=2, first=CAPPED).stderr


def test_a_huge_table_and_a_huge_name_are_refused(family, tmp_path):
    (path := tmp_path / "list.csv").touch()
    os.truncate(path, limits.MOST_TABLE_BYTES + 1)
    for arguments, cause in ((("--from", path), "limit for tables"), (("x" * 100_000, path), "200 characters")):
        assert cause in run("enroll", *arguments, "--gallery", family, status=2, first=CAPPED).stderr


@pytest.mark.parametrize("command", [("identify",), ("enroll", "long")])
def test_ten_times_the_audio_needs_no_more_memory(family, tmp_path, command):
    talk, peaks = conversation("john", "john")[0], []
    for minutes in (6, 60):
        with soundfile.SoundFile(tmp_path / "long.wav", "w", RATE, 1) as file:
            while file.frames < minutes * 60 * RATE:
                file.write(talk)
        # A child's peak starts at its parent's size, so a small process stands between.
        program = "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]);"
        program += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        line = [sys.executable, "-c", program, *HUBBUB, *command, tmp_path / "long.wav", "--gallery", family]
        peaks.append(int(subprocess.check_output(line).split()[-1]))
    assert peaks[1] < 1.3 * peaks[0]
