"""A faster graph for CAM++ that computes the same thing.

Each of its 52 layers has a gate that depends on the mean of the clip and of the current segment of 100 frames. The
exported graph copies those means to every frame and computes the gate there. Here it is computed once per segment,
and two small matrices, made once per clip, do the averaging and the copying.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import NodeProto, TensorProto
from onnx.helper import make_node
from onnx.numpy_helper import from_array


def gate_per_segment(model_bytes: bytes) -> bytes | None:
    """The rewritten model, or None if it has no such gates. The caller checks the result against the original."""
    model = onnx.load_from_string(model_bytes)
    graph = model.graph
    maker = {output: node for node in graph.node for output in node.output}
    pools = {node.input[0]: node for node in graph.node if node.op_type == "AveragePool"}
    sources: dict[str, str] = {}  # of each gate's summed context
    sigmoids = set()
    for node in graph.node:
        chain = list(_ancestry(node, maker))
        if [link.op_type for link in chain] == ["Sigmoid", "Conv", "Relu", "Conv", "Add"]:
            means = [maker[name] for name in chain[-1].input if name in maker and maker[name].op_type == "ReduceMean"]
            if means and means[0].input[0] in pools:
                sources[chain[-1].output[0]] = means[0].input[0]
                sigmoids.add(node.output[0])
    if not sources:
        return None
    first = next(iter(sources.values()))
    length = next(item.ints[0] for item in pools[first].attribute if item.name == "kernel_shape")
    constants = {"zero": 0, "one": 1, "two": 2, "last": length - 1, "length": length, "column": [-1, 1]}
    graph.initializer.extend(from_array(np.array(value, np.int64), f"gate/{key}") for key, value in constants.items())
    nodes: list[NodeProto] = []
    for node in graph.node:
        name = node.output[0]
        if name in sources:
            nodes.append(make_node("MatMul", [sources[name], "gate/average"], [name]))
        elif name in sigmoids:
            nodes.append(make_node("Sigmoid", node.input, [f"{name}/segments"]))
            nodes.append(make_node("MatMul", [f"{name}/segments", "gate/copy"], [name]))
        else:
            nodes.append(node)
        if name == first:
            nodes += _segment_matrices(first)
    _keep_needed(graph, nodes)
    return model.SerializeToString()


def _ancestry(node: NodeProto | None, maker: dict[str, NodeProto]) -> Iterator[NodeProto]:
    for _ in range(5):
        if node is None:
            return
        yield node
        node = maker.get(node.input[0]) if node.input else None


def _segment_matrices(activations: str) -> list[NodeProto]:
    """gate/average, [frames, segments], gives each segment's mean plus the clip's; gate/copy is [segments, frames]."""

    def step(operator: str, inputs: str, output: str, **attributes: object) -> NodeProto:
        return make_node(operator, [f"gate/{name}" for name in inputs.split()], [f"gate/{output}"], **attributes)  # type: ignore[arg-type]

    return [
        make_node("Shape", [activations], ["gate/shape"]),
        step("Gather", "shape two", "frames"),
        step("Add", "frames last", "padded"),
        step("Div", "padded length", "segments"),
        step("Range", "zero frames one", "frame"),
        step("Div", "frame length", "segment_of_frame"),
        step("Range", "zero segments one", "segment"),
        step("Reshape", "segment column", "segment_column"),
        step("Equal", "segment_column segment_of_frame", "belongs"),
        step("Cast", "belongs", "copy", to=TensorProto.FLOAT),
        step("LpNormalization", "copy", "segment_mean", axis=1, p=1),
        step("Cast", "frames", "frames_float", to=TensorProto.FLOAT),
        step("Reciprocal", "frames_float", "clip_mean"),
        step("Add", "segment_mean clip_mean", "both_means"),
        step("Transpose", "both_means", "average"),
    ]


def _keep_needed(graph: onnx.GraphProto, nodes: list[NodeProto]) -> None:
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(NodeProto.FromString(node.SerializeToString()))
    del graph.node[:], graph.value_info[:]
    graph.node.extend(reversed(kept))
