"""Speaker identification that keeps working in real noise, and says what the noise is doing to it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hubbub.audio import Recording as Recording
    from hubbub.audio.mixing import mix as mix
    from hubbub.errors import AudioError as AudioError
    from hubbub.errors import EngineError as EngineError
    from hubbub.errors import GalleryError as GalleryError
    from hubbub.errors import HubbubError as HubbubError
    from hubbub.errors import InputError as InputError
    from hubbub.errors import NotEnrolledError as NotEnrolledError
    from hubbub.gallery import DifferentVoiceError as DifferentVoiceError
    from hubbub.gallery import Gallery as Gallery
    from hubbub.gallery import SeveralVoicesError as SeveralVoicesError
    from hubbub.gallery import Speaker as Speaker
    from hubbub.gallery import StoredRecording as StoredRecording
    from hubbub.lab.evaluation import evaluate as evaluate
    from hubbub.lab.experiment import Experiment as Experiment
    from hubbub.lab.research.embedding import Embeddings as Embeddings
    from hubbub.lab.research.embedding import embed as embed
    from hubbub.lab.research.scoring import TrialScores as TrialScores
    from hubbub.lab.research.scoring import score as score
    from hubbub.noise.report import NoiseReport as NoiseReport
    from hubbub.noise.report import analyse_noise as analyse_noise
    from hubbub.recognition.comparison import compare as compare
    from hubbub.results import Candidate as Candidate
    from hubbub.results import Enrolment as Enrolment
    from hubbub.results import Outcome as Outcome
    from hubbub.results import Result as Result
    from hubbub.results import VoiceHeard as VoiceHeard
    from hubbub.timeline.archive import Appearance as Appearance
    from hubbub.timeline.archive import Archive as Archive
    from hubbub.timeline.live import Listener as Listener
    from hubbub.timeline.live import Status as Status
    from hubbub.timeline.scoring import DiarisationError as DiarisationError
    from hubbub.timeline.scoring import Reference as Reference
    from hubbub.timeline.timeline import Timeline as Timeline
    from hubbub.timeline.transcripts import Transcript as Transcript
    from hubbub.timeline.turns import Passage as Passage
    from hubbub.timeline.turns import Turn as Turn

__version__ = "0.3.0"

_PUBLIC = {
    "audio": ["Recording"],
    "audio.mixing": ["mix"],
    "errors": ["AudioError", "EngineError", "GalleryError", "HubbubError", "InputError", "NotEnrolledError"],
    "gallery": ["DifferentVoiceError", "Gallery", "SeveralVoicesError", "Speaker", "StoredRecording"],
    "lab.evaluation": ["evaluate"],
    "lab.experiment": ["Experiment"],
    "lab.research.embedding": ["Embeddings", "embed"],
    "lab.research.scoring": ["TrialScores", "score"],
    "noise.report": ["NoiseReport", "analyse_noise"],
    "recognition.comparison": ["compare"],
    "results": ["Candidate", "Enrolment", "Outcome", "Result", "VoiceHeard"],
    "timeline.archive": ["Appearance", "Archive"],
    "timeline.live": ["Listener", "Status"],
    "timeline.scoring": ["DiarisationError", "Reference"],
    "timeline.timeline": ["Timeline"],
    "timeline.transcripts": ["Transcript"],
    "timeline.turns": ["Passage", "Turn"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hubbub' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hubbub.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
