"""Turn the trained networks in weights/ into one of the two that the package holds: joined and quantised.

DATA is what pack.py wrote. Run calibrate.py afterwards.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from scipy.linalg import block_diag

from hubbub.audio import Recording
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.folders import DATA
from hubbub.base.networks import open_network
from hubbub.base.parallel import in_parallel
from hubbub.base.units import Array
from hubbub.engines.neural.backend import unit
from hubbub.engines.neural.quantise import quantise
from hubbub.features import kaldi
from hubbub.speech.mask import analyse

WEIGHTS = Path(__file__).parent / "weights"
RESNET_SIZE, RECURRENT_SIZE = 192, 128
RECURRENT_WEIGHT = 1.5  # of its cosine, against 1 for the ResNet's
WEIGHT_BITS = 7  # safe on every processor

Feed = dict[str, Array]


def examples(data: Path, noisy: bool) -> list[Feed]:
    """Three clips by each LibriSpeech speaker."""
    noises = [Noise.load(path) for path in sorted(data.glob("noise/*"))]
    feeds = []
    for number, path in enumerate(sorted(data.glob("speech/librispeech-*"))):
        for clip in np.array_split(Recording(path, end=9).read(), 3):
            noise = noises[number % len(noises)] if noisy else None
            frames = analyse(mix_samples(clip, noise, (0, 10, 40)[len(feeds) % 3], rule=SnrRule.LONG_TERM).samples)
            feeds.append({"x": kaldi.levelled_log(frames.power)[None], "share": frames.share[None]})
    return feeds


def mean_subtracted(feeds: list[Feed]) -> list[Feed]:
    return [{"x": feed["x"] - feed["x"].mean(1, keepdims=True)} for feed in feeds]


def embed(model: bytes, feeds: list[Feed]) -> Array:
    session = open_network(model)
    return unit(np.concatenate(list(in_parallel(lambda feed: session.run(None, feed)[0], feeds))))


def join(resnet: onnx.ModelProto, recurrent: onnx.ModelProto, mixing: Array) -> onnx.ModelProto:
    """embedding = [both embeddings, at length 1] @ mixing.

    It is not centred: that would raise the cosines between strangers on any microphone unlike the training data's.
    """
    first, second = (compose.add_prefix(m, name).graph for m, name in ((resnet, "resnet/"), (recurrent, "recurrent/")))
    node = helper.make_node
    nodes = [
        node("ReduceMean", ["x"], ["mean"], axes=[1]),
        node("Sub", ["x", "mean"], ["resnet/x"]),
        *(node("Identity", [name], [f"recurrent/{name}"]) for name in ("x", "share")),
        *first.node,
        *second.node,
        *(node("LpNormalization", [f"{half}/embedding"], [half], axis=1) for half in ("resnet", "recurrent")),
        node("Concat", ["resnet", "recurrent"], ["both"], axis=1),
        node("MatMul", ["both", "mixing"], ["embedding"]),
    ]
    constants = [numpy_helper.from_array(mixing.astype(np.float32), "mixing")]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", "T", kaldi.BANDS]) for name in ("x", "share")
    ]
    output = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["N", mixing.shape[1]])
    graph = helper.make_graph(nodes, "builtin", inputs, [output], [*first.initializer, *second.initializer, *constants])
    graph.value_info.extend([*first.value_info, *second.value_info])
    return helper.make_model(graph, opset_imports=recurrent.opset_import, ir_version=recurrent.ir_version)


def ship_voiceprint(data: Path, noisy: list[Feed]) -> bytes:
    resnet = quantise((WEIGHTS / "resnet.onnx").read_bytes(), mean_subtracted(noisy), WEIGHT_BITS)
    options = {"op_types_to_quantize": ["LSTM"], "per_channel": True, "reduce_range": True}
    with tempfile.TemporaryDirectory() as folder:
        quantize_dynamic(WEIGHTS / "recurrent.onnx", copy := Path(folder, "copy"), **options)
        recurrent = quantise(copy.read_bytes(), noisy, WEIGHT_BITS)
    main_directions = np.linalg.svd(embed(recurrent, examples(data, noisy=False)), full_matrices=False)[2]
    mixing = block_diag(np.eye(RESNET_SIZE), main_directions[:RECURRENT_SIZE].T * RECURRENT_WEIGHT**0.5)
    return join(onnx.load_from_string(resnet), onnx.load_from_string(recurrent), mixing).SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["voiceprint", "speech_mask"])
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    noisy = examples(args.data, noisy=True)[::7]
    if args.network == "voiceprint":
        model = ship_voiceprint(args.data, noisy)
    else:
        model = quantise((WEIGHTS / "mask.onnx").read_bytes(), mean_subtracted(noisy), WEIGHT_BITS)
    (DATA / f"{args.network}.onnx").write_bytes(model)


if __name__ == "__main__":
    main()
