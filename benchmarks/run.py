"""Time hubbub's parts, some beside its peers. Run it on a machine that is doing nothing else."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import interfaces
import naming
import peers
from corpora import add_corpus_options
from inputs import Inputs

PARTS = {
    "search": peers.search,
    "cepstra": peers.cepstra,
    "words": peers.words,
    "grid": peers.grid,
    "naming": naming.run_all,
    "interfaces": interfaces.table,
    "load": interfaces.load,
    "paper-size": interfaces.paper_size,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS, metavar="PART", help=f"any of {', '.join(PARTS)}")
    add_corpus_options(parser)
    Inputs.add_options(parser)
    options = vars(parser.parse_args())
    parts = options.pop("parts")
    warnings.simplefilter("ignore")
    for part in parts:
        print(f"\n## {part}", flush=True)
        with tempfile.TemporaryDirectory() as work:
            os.environ["HUBBUB_CACHE"] = str(Path(work, "cache"))  # so that the first use of CAM++ is a first use
            PARTS[part](Inputs(**options), Path(work))


if __name__ == "__main__":
    main()
