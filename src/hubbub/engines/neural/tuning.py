"""Making CAM++ about three times as fast, once, on the machine that will run it."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

from hubbub.audio import Recording
from hubbub.audio.mixing import Noise, mix_samples
from hubbub.base.folders import DATA
from hubbub.base.units import RATE, Array
from hubbub.engines.neural.engine import NeuralEngine
from hubbub.engines.neural.quantise import quantise
from hubbub.engines.neural.rewrite import gate_per_segment
from hubbub.speech.mask import analyse

log = logging.getLogger(__name__)


def speed_up(engine: NeuralEngine, source: Path, target: Path, accept: Callable[[Path], bool]) -> None:
    """Write the fastest copy that `accept` finds faithful. If there is none, the original serves."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            log.info("Tuning the model for this machine; this happens once")
            original, copy = source.read_bytes(), Path(folder, target.name)
            model, feeds = gate_per_segment(original) or original, _typical_inputs(engine)
            for weight_bits in (8, 7):
                copy.write_bytes(quantise(model, feeds, weight_bits))
                if accept(copy):
                    break
            else:
                copy.write_bytes(model)
            copy.replace(target)
    except Exception as error:  # speed is not worth failing for, whatever the tools raise
        log.info("The model runs as it is, without tuning (%s)", error)


def _typical_inputs(engine: NeuralEngine) -> list[dict[str, Array]]:
    noises = [None, Noise.load(DATA / "demo/crowd.ogg"), None, Noise.load(DATA / "demo/engine.ogg")]
    clips = [Recording(path).read()[: 3 * RATE] for path in sorted(DATA.glob("demo/*/new*.ogg"))]
    return [engine.feed(analyse(mix_samples(clip, noises[i % 4], 5).samples)) for i, clip in enumerate(clips)]
