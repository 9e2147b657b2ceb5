"""Eight-bit convolutions, which run two to three times as fast."""

import logging
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from hubbub.units import Array


class _Examples(CalibrationDataReader):
    def __init__(self, feeds: Iterable[dict[str, Array]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(model: bytes, feeds: Iterable[dict[str, Array]], target: Path, *, weight_bits: int, sums: bool) -> None:
    """`feeds` are typical inputs, which set the range of each activation. `sums` takes in residual additions too.

    Weights have 7 or 8 bits: x86 processors without VNNI may overflow on 8.
    """
    proto = onnx.load_from_string(model)
    shapes = {tensor.name: tuple(tensor.dims) for tensor in proto.graph.initializer}
    # The first layer and the narrow ones of gates and attention cost little, and suffer most from rounding.
    exact = [
        node.name
        for node in proto.graph.node
        if node.op_type == "Conv"
        and ((shape := shapes[node.input[1]])[1] == 1 or (shape[2:] == (1,) and 64 in shape[:2]))
    ]
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.WARNING))  # the quantiser gives advice through the root logger
    try:
        quantize_static(
            proto,
            target,
            _Examples(feeds),
            op_types_to_quantize=["Conv", "Relu", "Add"] if sums else ["Conv", "Relu"],
            nodes_to_exclude=exact,
            per_channel=True,
            reduce_range=weight_bits < 8,
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )
    finally:
        logging.disable(disabled)
