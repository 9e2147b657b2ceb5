"""A faster graph for CAM++ that computes the same thing, for one clip at a time.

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
    gates = {}  # by their output: their input, and their two layers
    for node in graph.node:
        chain = list(_ancestry(node, maker))
        if [link.op_type for link in chain] == ["Sigmoid", "Conv", "Relu", "Conv", "Add"]:
            means = [maker[name] for name in chain[-1].input if name in maker and maker[name].op_type == "ReduceMean"]
            if means and means[0].input[0] in pools:
                gates[node.output[0]] = means[0].input[0], chain[3], chain[1]
    if not gates:
        return None
    first = next(iter(gates.values()))[0]
    length = next(item.ints[0] for item in pools[first].attribute if item.name == "kernel_shape")
    constants = {"zero": 0, "one": 1, "two": 2, "last": length - 1, "length": length}
    constants |= {"column": [-1, 1], "axes": [1, 1, 1]}
    graph.initializer.extend(from_array(np.array(value, np.int64), f"gate/{key}") for key, value in constants.items())
    nodes: list[NodeProto] = []
    for node in graph.node:
        name = node.output[0]
        nodes += _gate(name, *gates[name]) if name in gates else [node]
        if name == first:
            nodes += _segment_matrices(first)
    keep_needed(graph, nodes)
    del graph.value_info[:]
    return model.SerializeToString()


def _gate(output: str, source: str, first: NodeProto, second: NodeProto) -> list[NodeProto]:
    """With frames as rows, which is how eight-bit convolutions hold them."""

    def step(operator: str, inputs: list[str], result: str, **attributes: object) -> NodeProto:
        names = [f"{output}{name}" if name.startswith(":") else name for name in (*inputs, result)]
        return make_node(operator, names[:-1], names[-1:], **attributes)  # type: ignore[arg-type]

    return [
        step("Transpose", [source], ":rows", perm=[0, 2, 1]),
        step("MatMul", ["gate/average", ":rows"], ":means"),
        step("Flatten", [":means"], ":context", axis=2),
        step("Flatten", [first.input[1]], ":first"),
        step("Gemm", [":context", ":first", first.input[2]], ":sums", transB=1),
        step("Relu", [":sums"], ":hidden"),
        step("Flatten", [second.input[1]], ":second"),
        step("Gemm", [":hidden", ":second", second.input[2]], ":logits", transB=1),
        step("Sigmoid", [":logits"], ":segments"),
        step("MatMul", ["gate/copy", ":segments"], ":frames"),
        step("Transpose", [":frames"], output, perm=[0, 2, 1]),
    ]


def _ancestry(node: NodeProto | None, maker: dict[str, NodeProto]) -> Iterator[NodeProto]:
    for _ in range(5):
        if node is None:
            return
        yield node
        node = maker.get(node.input[0]) if node.input else None


def _segment_matrices(activations: str) -> list[NodeProto]:
    """gate/average, [segments, frames], gives each segment's mean plus the clip's; gate/copy is its way back."""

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
        step("Cast", "belongs", "members", to=TensorProto.FLOAT),
        step("LpNormalization", "members", "segment_mean", axis=1, p=1),
        step("Cast", "frames", "frames_float", to=TensorProto.FLOAT),
        step("Reciprocal", "frames_float", "clip_mean"),
        step("Add", "segment_mean clip_mean", "average"),
        step("Transpose", "members", "by_frame"),
        step("Expand", "by_frame axes", "copy"),
    ]


def keep_needed(graph: onnx.GraphProto, nodes: list[NodeProto]) -> None:
    """Make `nodes` the graph's, without the nodes and weights that no output depends on."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(NodeProto.FromString(node.SerializeToString()))
    del graph.node[:]
    graph.node.extend(reversed(kept))
    for position in reversed(range(len(graph.initializer))):
        if graph.initializer[position].name not in needed:
            del graph.initializer[position]
