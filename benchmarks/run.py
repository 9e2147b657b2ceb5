"""hubbub beside its peers. Run it on a machine that is doing nothing else; docs/benchmarks.md has the figures."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import conversations
import interfaces
import peers
import trials

PARTS = {
    "yardstick": trials.yardstick,
    "noises": trials.noises,
    "harder": trials.harder,
    "search": peers.search,
    "cepstra": peers.cepstra,
    "words": peers.words,
    "grid": peers.grid,
    "conversations": conversations.run_all,
    "interfaces": interfaces.table,
    "load": interfaces.load,
    "paper-size": interfaces.paper_size,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder of corpora, noises, models and tools")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in args.parts or PARTS:
        print(f"\n## {part}", flush=True)
        with tempfile.TemporaryDirectory() as work:
            os.environ["HUBBUB_CACHE"] = str(Path(work, "cache"))  # so that tuning CAM++ counts in its time
            PARTS[part](args.shared.absolute(), Path(work))


if __name__ == "__main__":
    main()
