"""Pack the training corpora as one FLAC file per speaker and per noise.

SOURCES holds a folder for any of the corpora in `CORPORA`, and noise/ with a file or a folder of clips per noise.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile

from hubbub.audio import Recording
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE, Array
from hubbub.features.spectra import frames

LEAST_SECONDS = 5
# corpus: (the speaker within a file's path, most seconds per speaker)
CORPORA = {
    "librispeech": (r"train-(?:clean|other)-\d+/(?:.*/)?(\d+)-\d+-\d+\.flac$", 300),
    "speechocean": (r"/SPEAKER(\d+)/.*\.WAV$", 90),
    # Actors 1001 to 1030 are kept for calibration.
    "crema": (r"/(10(?:3[1-9]|[4-9]\d))_[A-Z_]+\.wav$", 90),
    "an4": (r"/([a-z0-9]+)/[^/]+\.wav$", 90),
    "speech-commands": (r"/([0-9a-f]{8})_nohash_\d+\.wav$", 60),
    "voxceleb": (r"/(id\d{5})/.*\.(?:wav|m4a)$", 300),
    "vctk": (r"/(p\d{3})/[^/]+\.(?:wav|flac)$", 300),
    "aishell": (r"/(S\d{4})/[^/]+\.wav$", 300),
}


def trimmed(path: Path) -> Array:
    """At a standard level, without the quiet start and end but for 80 ms."""
    wave = Recording(path).read()
    power = np.square(frames(wave, 160, 160)).mean(1)
    loud = np.flatnonzero(power >= power.max() / 200)
    return wave[max(0, loud[0] - 8) * 160 : (loud[-1] + 9) * 160] / max(wave.std(), 1e-5) * 0.05


def pack(files: list[Path], most_seconds: int, target: Path) -> float:
    """Returns the seconds written."""
    waves, seconds = [], 0.0
    for index in np.random.default_rng(0).permutation(len(files)):
        waves.append(trimmed(files[index]))
        seconds += len(waves[-1]) / RATE
        if seconds >= most_seconds:
            break
    if seconds < LEAST_SECONDS:
        return 0
    target.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(target, np.concatenate(waves)[: most_seconds * RATE].clip(-1, 1), RATE)
    return min(seconds, most_seconds)


def children(speechocean: Path) -> set[str]:
    ages = [line.split() for table in speechocean.rglob("spk2age") for line in table.read_text().splitlines()]
    return {speaker for speaker, age in ages if int(age) < 18}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    groups: dict[str, list[tuple[list[Path], int, Path]]] = {}
    for corpus, (pattern, most) in CORPORA.items():
        speakers: dict[str, dict[tuple[str, str], Path]] = defaultdict(dict)
        left_out = children(args.sources / corpus)
        for path in sorted((args.sources / corpus).rglob("*")):
            if (found := re.search(pattern, path.as_posix())) and found[1] not in left_out:
                speakers[found[1]][path.parent.name, path.name] = path  # copies of a corpus overlap
        groups[corpus] = [
            (list(files.values()), most, args.data / f"speech/{corpus}-{speaker}.flac")
            for speaker, files in speakers.items()
        ]
    groups["noise"] = [
        (sorted(path.iterdir()) if path.is_dir() else [path], 120, args.data / f"noise/{path.name}.flac")
        for path in sorted((args.sources / "noise").iterdir())
    ]
    for name, jobs in groups.items():
        seconds = [s for s in in_parallel(lambda job: pack(*job), jobs) if s]
        print(f"{name}: {len(seconds)} files, {sum(seconds) / 3600:.2f} h", flush=True)


if __name__ == "__main__":
    main()
