"""Eight-bit convolutions, which run two to three times as fast.

onnxruntime's own quantiser takes seconds over CAM++, and leaves the batch norms and concatenations between its layers
in floating point. This one keeps values as bytes from each convolution to the next.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto
from onnx.helper import (
    get_attribute_value,
    make_empty_tensor_value_info,
    make_node,
    make_opsetid,
    make_tensor_value_info,
)
from onnx.numpy_helper import from_array, to_array

from hubbub.base.networks import open_network
from hubbub.base.parallel import in_parallel
from hubbub.base.units import Array
from hubbub.engines.neural.rewrite import keep_needed

CONTRIBUTED = "com.microsoft"  # the domain of onnxruntime's own operators
LEAST_RANGE = 0.5  # of a channel, as a share of the widest channel's


class _Bytes(NamedTuple):
    """A tensor whose values are (byte - zero) * step; both go by channel."""

    name: str
    step: Array
    zero: Array


def quantise(model: bytes, feeds: Sequence[dict[str, Array]], weight_bits: int) -> bytes:
    """`feeds` are typical inputs. Weights have 7 or 8 bits: x86 processors without VNNI may overflow on 8."""
    proto = onnx.load_from_string(model)
    _Quantiser(proto, weight_bits).rewrite(feeds)
    return proto.SerializeToString()


class _Quantiser:
    """Adds an eight-bit twin to each node that can have one. Whatever is then unused is dropped."""

    def __init__(self, model: onnx.ModelProto, weight_bits: int) -> None:
        self._model, self._most_weight = model, 2 ** (weight_bits - 1) - 1
        self._weights = {tensor.name: to_array(tensor) for tensor in model.graph.initializer}
        self._readers = defaultdict(list)
        for node in [*model.graph.node, make_node("Output", [output.name for output in model.graph.output], [])]:
            for name in node.input:
                self._readers[name].append(node)
        self._nodes: list[NodeProto] = []
        self._bytes: dict[str, _Bytes] = {}
        self._ranges: dict[str, Array] = {}

    def rewrite(self, feeds: Sequence[dict[str, Array]]) -> None:
        graph = self._model.graph
        self._measure(feeds)
        twins = {"Conv": self._convolve, "BatchNormalization": self._normalise, "Add": self._add, "Concat": self._join}
        for node in graph.node:
            if node.output[0] not in self._bytes and not (node.op_type in twins and twins[node.op_type](node)):
                self._nodes.append(node)
        keep_needed(graph, self._nodes)
        if all(opset.domain != CONTRIBUTED for opset in self._model.opset_import):
            self._model.opset_import.append(make_opsetid(CONTRIBUTED, 1))

    def _measure(self, feeds: Sequence[dict[str, Array]]) -> None:
        """The lowest and highest value of each channel, in every tensor that may become bytes."""
        probe = onnx.ModelProto()
        probe.CopyFrom(self._model)
        convolutions = list(filter(self._is_rounded, probe.graph.node))
        results = set(map(self._result, convolutions))
        names = results | {node.input[0] for node in convolutions}
        for node in probe.graph.node:
            if node.op_type == "BatchNormalization" or (node.op_type == "Add" and results.intersection(node.input)):
                names.add(self._result(node))
            elif self._feeds_norms(node):
                names.update(node.input)
        wanted = sorted(names - self._weights.keys())
        probe.graph.output.extend(map(make_empty_tensor_value_info, wanted))
        session = open_network(probe.SerializeToString())

        def extremes(feed: dict[str, Array]) -> dict[str, Array]:
            tensors = zip(wanted, session.run(wanted, feed), strict=True)
            rows = {name: values[0].reshape(values.shape[1], -1) for name, values in tensors if values.ndim > 2}
            return {name: np.array([-values.min(1), values.max(1)]) for name, values in rows.items()}

        found = list(in_parallel(extremes, feeds))
        self._ranges = {name: np.max([each[name] for each in found], 0).clip(0) for name in found[0]}

    def _is_rounded(self, node: NodeProto) -> bool:
        """The first layer and narrow ones, as of gates and attention, cost little and suffer most from rounding."""
        if node.op_type != "Conv":
            return False
        shape = self._weights[node.input[1]].shape
        return shape[1] > 1 and not (shape[2:] == (1,) and min(shape[:2]) <= 80)

    def _result(self, node: NodeProto) -> str:
        """A ReLU that follows costs nothing, as bytes cannot go below their range."""
        readers = self._readers[node.output[0]]
        return (readers[0] if [reader.op_type for reader in readers] == ["Relu"] else node).output[0]

    def _convolve(self, node: NodeProto) -> bool:
        if not self._is_rounded(node):
            return False
        weights, *bias = (self._weights[name] for name in node.input[1:])
        source, shape = self._as_bytes(node.input[0]), (-1, *[1] * (weights.ndim - 2))
        options = {item.name: get_attribute_value(item) for item in node.attribute}
        # onnxruntime moves the channels last, as its kernels want them, only where it knows the number of axes.
        dimensions = [1, len(source.step), *[None] * (weights.ndim - 2)]
        self._model.graph.value_info.append(make_tensor_value_info(source.name, onnx.TensorProto.UINT8, dimensions))
        self._linear(
            node, source, weights * source.step.reshape(shape), sum(bias, np.zeros(1)), source.zero[0], options
        )
        return True

    def _normalise(self, node: NodeProto) -> bool:
        """As a convolution with one weight per channel."""
        source = self._bytes.get(node.input[0])
        if not source or self._result(node) not in self._ranges:
            return False
        scale, shift, mean, variance = (self._weights[name] for name in node.input[1:])
        gain = scale / np.sqrt(variance + next((item.f for item in node.attribute if item.name == "epsilon"), 1e-5))
        bias = shift - gain * (mean + source.zero * source.step)
        self._linear(node, source, (gain * source.step)[:, None, None], bias, 0, {"group": len(gain)})
        return True

    def _linear(self, node: NodeProto, source: _Bytes, weights: Array, bias: Array, zero: int, options: dict) -> None:
        result = self._plan(self._result(node))
        # The second bound keeps the bias within 32 bits in a channel whose weights have died.
        units = np.maximum(np.abs(weights).reshape(len(weights), -1).max(1) / self._most_weight, abs(bias) / 2**30)
        units = np.maximum(units, result.step * 1e-9)
        rounded = np.rint(weights.T / units).T.astype(np.int8)
        constants = (
            *(np.float32(1), np.uint8(zero), rounded, np.float32(units / result.step), np.int8(0)),
            *(np.float32(1), np.uint8(result.zero[0]), np.rint(bias / units).astype(np.int32)),
        )
        self._emit("QLinearConv", [source.name, *constants], result.name, **options)
        self._publish(self._result(node), result)

    def _add(self, node: NodeProto) -> bool:
        if not all(name in self._bytes for name in node.input):
            return False
        first, second, result = *(self._bytes[name] for name in node.input), self._plan(self._result(node), False)
        inputs = [first.name, *_scalars(first), second.name, *_scalars(second), *_scalars(result)]
        self._emit("QLinearAdd", inputs, result.name, domain=CONTRIBUTED)
        self._publish(self._result(node), result)
        return True

    def _feeds_norms(self, node: NodeProto) -> bool:
        """Whether it joins channels that only batch norms will read. They need no common step."""
        readers = {reader.op_type for reader in self._readers[node.output[0]]}
        return node.op_type == "Concat" and node.attribute[0].i == 1 and readers <= {"BatchNormalization", "Concat"}

    def _join(self, node: NodeProto) -> bool:
        if node.input[0] not in self._bytes or not self._feeds_norms(node):
            return False
        names, steps, zeros = zip(*map(self._as_bytes, node.input), strict=True)
        result = _Bytes(f"{node.output[0]}/bytes", np.concatenate(steps), np.concatenate(zeros))
        self._emit("Concat", names, result.name, axis=1)
        self._bytes[node.output[0]] = result
        self._nodes.append(node)
        return True

    def _plan(self, name: str, by_channel: bool = True) -> _Bytes:
        """Each channel gets a step of its own where only convolutions read it, as their weights can undo that."""
        below, above = self._ranges[name] + [[0], [1e-9]]
        zero = int(np.ceil(255 * below.max() / (below.max() + above.max())).clip(0, 254))
        step = np.maximum(below / max(zero, 1), above / (255 - zero))
        least = LEAST_RANGE if by_channel and all(map(self._is_rounded, self._readers[name])) else 1
        return _Bytes(f"{name}/bytes", np.maximum(step, least * step.max()), np.full(len(step), zero))

    def _as_bytes(self, name: str) -> _Bytes:
        if name not in self._bytes:
            self._bytes[name] = result = self._plan(name, False)
            self._emit("QuantizeLinear", [name, *_scalars(result)], result.name)
        return self._bytes[name]

    def _publish(self, name: str, result: _Bytes) -> None:
        self._bytes[name] = result
        self._emit("DequantizeLinear", [result.name, *_scalars(result)], name)

    def _emit(self, operator: str, inputs: Sequence, output: str, **attributes: object) -> None:
        """Inputs that are not names become constants."""
        names = [item if isinstance(item, str) else f"{output}/{number}" for number, item in enumerate(inputs)]
        constants = (pair for pair in zip(inputs, names, strict=True) if not isinstance(pair[0], str))
        self._model.graph.initializer.extend(from_array(np.asarray(values), name) for values, name in constants)
        self._nodes.append(make_node(operator, names, [output], **attributes))  # type: ignore[arg-type]


def _scalars(tensor: _Bytes) -> tuple[np.float32, np.uint8]:
    return np.float32(tensor.step[0]), np.uint8(tensor.zero[0])
