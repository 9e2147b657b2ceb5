"""The folders that hubbub reads its own files from."""

import os
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"


def cache_folder() -> Path:
    """Where downloaded and rewritten models are kept."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("HUBBUB_CACHE") or user_cache_path("hubbub", appauthor=False))
