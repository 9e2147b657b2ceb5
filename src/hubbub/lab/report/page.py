"""A report as one self-contained HTML page, with its tables and figures as files beside it."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import hubbub
from hubbub.base import figures
from hubbub.base.outputs import replacing
from hubbub.base.text import write_csv
from hubbub.errors import require


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns at the left are text


@dataclass(frozen=True)
class Picture:
    name: str  # of its files; never a user's text
    caption: str
    figure: Any


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    parts: Sequence[Table | Picture] = field(default_factory=list)
    code: str = ""


def write_page(folder: Path, title: str, finding: str, sections: Sequence[Section]) -> None:
    def embed(picture: Picture) -> str:
        png = figures.rendered(picture.figure)
        for kind, content in (("png", png), ("pdf", figures.rendered(picture.figure, "pdf"))):
            with replacing(folder / "figures" / f"{picture.name}.{kind}") as draft:
                draft.write_bytes(content)
        return base64.b64encode(png).decode()

    jinja2 = require("jinja2", "lab")
    template = jinja2.Template((Path(__file__).parent / "report.html").read_text("utf-8"), autoescape=True)
    page = template.render(title=title, finding=finding, sections=sections, embed=embed, version=hubbub.__version__)
    write_text(folder / "report.html", page)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        write_csv(file, header, rows)
