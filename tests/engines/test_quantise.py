from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from hubbub.base.networks import open_network
from hubbub.engines.neural.quantise import quantise

WIDTH = 96


def dense_network(dead=0):
    """A residual block, then a dense one as in CAM++. The first `dead` channels of the first layer have no weights."""
    random = np.random.default_rng(0)
    weights = {f"w{n}": random.normal(0, 0.06, (WIDTH, WIDTH * (1 + (n == 3)), 3)) for n in (1, 2, 3)}
    weights["w1"][:dead] = 0
    weights |= {"b": random.normal(0, 0.5, WIDTH)}
    weights |= {name: random.uniform(0.5, 2, 2 * WIDTH) for name in ("scale", "shift", "mean", "variance")}
    nodes = [
        helper.make_node("Conv", ["x", "w1", "b"], ["first"], pads=[1, 1]),
        helper.make_node("Relu", ["first"], ["hidden"]),
        helper.make_node("Conv", ["hidden", "w2"], ["second"], pads=[2, 2], dilations=[2]),
        helper.make_node("Add", ["first", "second"], ["sum"]),
        helper.make_node("Concat", ["sum", "second"], ["both"], axis=1),
        helper.make_node("BatchNormalization", ["both", "scale", "shift", "mean", "variance"], ["normal"]),
        helper.make_node("Relu", ["normal"], ["positive"]),
        helper.make_node("Conv", ["positive", "w3", "b"], ["y"], pads=[1, 1]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, WIDTH, "T"]) for name in "xy")
    tensors = [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()]
    graph = helper.make_graph(nodes, "dense", [x], [y], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8).SerializeToString()


def feed(frames):
    return {"x": np.random.default_rng(frames).normal(size=(1, WIDTH, frames)).astype(np.float32)}


@pytest.mark.parametrize("dead", [0, 10])
@pytest.mark.parametrize("frames", [1, 77, 400])
def test_eight_bits_keep_the_answer_at_any_length(dead, frames):
    model = dense_network(dead)
    rounded = quantise(model, [feed(200), feed(300)], 7)
    expected, found = (open_network(each).run(None, feed(frames))[0] for each in (model, rounded))
    assert np.linalg.norm(found - expected) < 0.06 * np.linalg.norm(expected)


def test_values_stay_bytes_between_layers():
    rounded = onnx.load_from_string(quantise(dense_network(), [feed(200)], 7))
    operators = Counter(node.op_type for node in rounded.graph.node)
    assert operators["QLinearConv"] == 4
    assert not operators.keys() & {"Conv", "BatchNormalization"}
