"""hubbub and its peer as diarisers, with nobody enrolled. Each takes its option and a folder to work in."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from corpora import RATE, read
from identifiers import new_gallery, run_hubbub
from pyannote.core import Annotation, Segment

Diariser: TypeAlias = Callable[[Path], Annotation]

SEGMENTER = "onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx"
SEGMENTER_REVISION = "733a93b6473d019a773298e08cefa686894b1854"
# What sherpa-onnx expects to find in the model's metadata.
SEGMENTER_METADATA = {
    "window_size": 160_000,
    "receptive_field_size": 991,
    "receptive_field_shift": 270,
    "num_speakers": 3,
    "powerset_max_classes": 2,
    "num_classes": 7,
    "sample_rate": RATE,
}
SHERPA_THRESHOLD = 0.7  # the best that was tried


def annotation(turns: Iterable[tuple[float, float, object]]) -> Annotation:
    result = Annotation()
    for track, (start, end, speaker) in enumerate(turns):
        result[Segment(start, end), track] = speaker
    return result


def parse_rttm(text: str) -> Annotation:
    rows = [line.split() for line in text.splitlines() if line.startswith("SPEAKER")]
    return annotation((float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows)


def hubbub(engine: str, work: Path) -> Diariser:
    """One command for each recording. A gallery is what chooses the engine, so this makes an empty one."""
    gallery = new_gallery(work)
    run_hubbub("engine", engine, "--gallery", gallery)
    return lambda path: parse_rttm(run_hubbub("timeline", path, "--rttm", "--gallery", gallery))


def sherpa(option: str, work: Path) -> Diariser:
    """pyannote's segmentation and an embedding model, on two threads. MODEL@X sets the clustering's threshold."""
    import sherpa_onnx

    model, _, threshold = option.partition("@")
    segmenter = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig(model=str(_segmenter_for_sherpa(work)))
    config = sherpa_onnx.OfflineSpeakerDiarizationConfig(
        segmentation=sherpa_onnx.OfflineSpeakerSegmentationModelConfig(pyannote=segmenter, num_threads=2),
        embedding=sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=model, num_threads=2),
        clustering=sherpa_onnx.FastClusteringConfig(num_clusters=-1, threshold=float(threshold or SHERPA_THRESHOLD)),
    )
    diariser = sherpa_onnx.OfflineSpeakerDiarization(config)

    def diarise(path: Path) -> Annotation:
        turns = diariser.process(read(path)).sort_by_start_time()
        return annotation((turn.start, turn.end, turn.speaker) for turn in turns)

    return diarise


DIARISERS: dict[str, Callable[[str, Path], Diariser]] = {"hubbub": hubbub, "sherpa": sherpa}


def _segmenter_for_sherpa(work: Path) -> Path:
    import onnx
    from huggingface_hub import hf_hub_download

    model = onnx.load(hf_hub_download(*SEGMENTER, revision=SEGMENTER_REVISION, token=False))
    onnx.helper.set_model_props(model, {key: str(value) for key, value in SEGMENTER_METADATA.items()})
    onnx.save(model, work / "segmenter.onnx")
    return work / "segmenter.onnx"
