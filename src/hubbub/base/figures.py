"""What hubbub's figures share. Importing this needs the extra `lab`."""

import io
import warnings
from pathlib import Path
from typing import Any

from hubbub.base.outputs import replacing
from hubbub.errors import InputError, require

matplotlib = require("matplotlib", "lab")
Figure: Any = require("matplotlib.figure", "lab").Figure

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#555555", "#8c564b", "#aaaa33")
STYLE = {
    "text.parse_math": False,  # names stay text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
}


def styled() -> Any:
    """Draw within this context, or decorate the drawing function with it."""
    return matplotlib.rc_context(STYLE)


def look(index: int) -> dict[str, str]:
    """For the line with this number."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": ("-", "--", ":", "-.")[index // len(COLOURS) % 4]}


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.7, 2.9), **shared: Any
) -> tuple[Any, list[Any]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns + 1.2, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def add_legend(figure: Any, lines: dict[str, Any]) -> None:
    """Labels are passed outright, as matplotlib would hide one that starts with an underscore."""
    legend = figure.legend(lines.values(), ["-"] * len(lines), loc="outside right upper", ncols=1 + len(lines) // 25)
    for text, label in zip(legend.get_texts(), lines, strict=True):
        text.set_text(label)


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"A picture cannot be written as {path.name}", "End its name in .png, .svg or .pdf")


def rendered(figure: Any, kind: str = "png") -> bytes:
    file = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support|constrained_layout")
        figure.savefig(file, format=kind, dpi=110)
    return file.getvalue()


def save(figure: Any, path: Path) -> None:
    check_picture(path)
    with replacing(path) as draft:
        draft.write_bytes(rendered(figure, path.suffix[1:].lower()))
