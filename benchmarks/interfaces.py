"""Each feature through each interface, on small and large inputs."""

import asyncio
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import soundfile
from corpora import read_joined
from inputs import Inputs
from peers import fill
from timing import HUBBUB, process, seconds, show

import hubbub
from hubbub.audio.channel import resample
from hubbub.base.units import RATE

LENGTHS = {"1 s": 1, "3 s": 3, "6 min": 360, "1 h": 3600}
HEADERS = {"Authorization": "Bearer benchmark"}


def prepare(inputs: Inputs, work: Path) -> tuple[dict[str, Path], Path, str]:
    """Recordings of six people in turn, and a gallery that holds four of them. Also gives one of their names."""
    speakers = inputs.find_speakers()[-6:]
    files = [speaker.files() for speaker in speakers]
    talk = read_joined(path for turn in zip(*files, strict=False) for path in turn)
    recordings = {label: work / f"{length}.wav" for label, length in LENGTHS.items()}
    for label, length in LENGTHS.items():
        soundfile.write(recordings[label], np.resize(talk[RATE // 2 :], length * RATE), RATE)
    with hubbub.Gallery(work / "four.db", engine="builtin") as gallery:
        for speaker, own in list(zip(speakers, files, strict=True))[:4]:
            gallery.enroll(speaker.name, *own[-3:])
    return recordings, work / "four.db", speakers[0].name


@contextmanager
def serving(gallery: Path) -> Iterator[tuple[str, int]]:
    line = [*HUBBUB, "serve", "--port", "0", "--token", "benchmark", "--gallery", str(gallery)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield re.findall(r"http://[^/]+", server.stdout.readline())[0], server.pid
        finally:
            server.terminate()


def table(inputs: Inputs, work: Path) -> None:
    recordings, path, name = prepare(inputs, work)
    with (
        hubbub.Gallery(path) as gallery,
        serving(path) as (url, _),
        httpx.Client(headers=HEADERS, timeout=600) as client,
    ):

        def post(route: str, file: Path) -> None:
            with file.open("rb") as upload:
                client.post(f"{url}/v1/{route}", files={"file": upload}).raise_for_status()

        def enrol_and_remove(file: Path) -> None:
            gallery.enroll("new", file, force=True)
            gallery.remove("new")

        features: dict[str, Any] = {
            "identify": (gallery.identify, "identify", ["identify"], LENGTHS),
            "verify": (lambda file: gallery.verify(name, file), f"verify/{name}", ["verify", name], ["1 s"]),
            "timeline": (gallery.timeline, "timeline", ["timeline"], ["1 s", "6 min", "1 h"]),
            "noise": (lambda file: hubbub.analyse_noise(file, gallery=gallery), "noise", ["noise"], ["1 s", "1 h"]),
            "enroll": (enrol_and_remove, "speakers/new?force=true", ["enroll", "--force", "new"], ["1 s", "1 h"]),
        }
        print("| Job | Audio | Python | HTTP | Command | Its memory |")
        for job, (call, route, command, labels) in features.items():
            for label in labels:
                file = recordings[label]
                times = [seconds(partial(call, file)), seconds(partial(post, route, file))]
                if job == "enroll":
                    gallery.remove("new")
                whole, memory = process(*command, file, "--gallery", path)
                if job == "enroll":
                    gallery.remove("new")
                print(f"| `{job}` | {label} | {' | '.join(map(show, [*times, whole]))} | {memory:.0f} MB |", flush=True)
    short, here = recordings["1 s"], ("--gallery", path)
    fill(work / "thousands.db", "builtin", 5000, hubbub.Recording(short).read())
    others = {
        "`identify`, 5,000 speakers | 1 s": ("identify", short, "--gallery", work / "thousands.db"),
        "`enroll`, 5,000 speakers | 1 s": ("enroll", "new", short, "--gallery", work / "thousands.db"),
        "`compare`, first use of CAM++ | 1 s": ("compare", short, short, "--engine", inputs.model),
        "`compare` | 1 s": ("compare", short, short, *here),
        "`mix` | 1 s": ("mix", short, "pink", "--snr", 10, "-o", work / "mix.wav"),
        "`mix` | 1 h": ("mix", recordings["1 h"], "pink", "--snr", 10, "-o", work / "mix.wav"),
        "`listen -` | 6 min": ("listen", "-", "--json", *here),
        "`speakers` |": ("speakers", *here),
        "`engine builtin`, 4 speakers |": ("engine", "builtin", *here),
        "`demo` |": ("demo",),
    }
    for label, line in others.items():
        whole, memory = process(*line, stdin=recordings["6 min"].read_bytes() if "-" in line else None)
        print(f"| {label} | | | {show(whole)} | {memory:.0f} MB |", flush=True)


def load(inputs: Inputs, work: Path) -> None:
    """32 clients for a minute on loopback. Each answer must be the one that Python gives."""
    _, path, _ = prepare(inputs, work)
    clips = [file.read_bytes() for file in inputs.speech_files()[-60:] if file.stat().st_size < 99_000]
    with hubbub.Gallery(path) as gallery:
        expected = [[vars(candidate) for candidate in gallery.identify(clip).candidates] for clip in clips]
    tally: Counter[str] = Counter()
    memory = []

    async def client(url: str, number: int, until: float) -> None:
        async with httpx.AsyncClient(headers=HEADERS, timeout=30) as session:
            while time.monotonic() < until:
                number += 1
                response = await session.post(f"{url}/v1/identify", files={"file": clips[number % len(clips)]})
                tally["right" if response.json().get("candidates") == expected[number % len(clips)] else "wrong"] += 1

    async def watch(pid: int) -> None:
        for _ in range(6):
            await asyncio.sleep(10)
            memory.append(int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) >> 10)

    async def everyone(url: str, pid: int) -> None:
        await asyncio.gather(watch(pid), *(client(url, number, time.monotonic() + 60) for number in range(32)))

    with serving(path) as (url, pid):
        asyncio.run(everyone(url, pid))
    print(f"answers: {dict(tally)}; the server's MB every 10 s: {memory}")


def paper_size(inputs: Inputs, work: Path) -> None:
    """630 speakers, made by playing real ones at other speeds, with ten recordings of 3 s each: 1,260 probes."""
    speakers = inputs.find_speakers()
    for number in range(630):
        audio = read_joined(speakers[number % len(speakers)].files()[:20])
        audio = resample(audio[: 40 * RATE], 13_000 + 750 * (number // len(speakers)), RATE)
        (folder := work / f"timit/{number}").mkdir(parents=True)
        for index, clip in enumerate(np.split(np.resize(audio, 30 * RATE), 10)):
            soundfile.write(folder / f"{index}.wav", clip, RATE)
    noises = [f"--noise={path}" for path in inputs.paper_noises()]
    options = ("--snr", "clean,10,15,20", "--engine", "gmm", "--engine", "gmm:deltas=2", "--strangers", 0)
    whole, memory = process("evaluate", work / "timit", *noises, *options, "-o", work / "report")
    print(f"630 speakers: {show(whole)}, {memory:.0f} MB")
