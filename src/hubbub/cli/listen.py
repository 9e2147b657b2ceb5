"""listen."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.base.text import printable
from hubbub.cli.options import (
    AsJson,
    Channel,
    Device,
    EngineName,
    FalseAccept,
    GalleryPath,
    optional_gallery,
)
from hubbub.cli.output import clock, decibels, print_json, say
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.timeline.live import Status
    from hubbub.timeline.turns import Turn


def listen(
    source: Annotated[str | None, typer.Argument(metavar="[-]", help="- reads WAV from standard input.")] = None,
    as_json: AsJson = False,
    device: Device = None,
    false_accept: FalseAccept = None,
    channel: Channel = None,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Say who is speaking now, at the microphone or in a stream.

    Ctrl-C ends it. With --json, each speaker gets about one line a second while they talk.
    """
    from hubbub.audio.microphone import microphone_blocks, stream_blocks

    if source not in (None, "-") or (source and device):
        raise InputError("listen takes a --device or -", "For a file, use: hubbub timeline FILE")
    piped = "-" in (source, device)
    blocks = stream_blocks(sys.stdin.buffer, channel) if piped else microphone_blocks(device, channel)
    with optional_gallery(gallery, engine) as opened, _meter(not as_json) as show:
        listener, printer = opened.listen(false_accept=false_accept), _TurnPrinter(as_json)
        with suppress(KeyboardInterrupt):
            for block in blocks:
                for status in listener.feed(block):
                    printer.add(*status.turns)
                    show(status)
        printer.add(*listener.finish())


class _TurnPrinter:
    """For people, one line when a speaker begins; for programs, every piece of every turn."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._speaker: str | None = None

    def add(self, *turns: "Turn") -> None:
        for turn in turns:
            if self._as_json:
                print_json(turn.to_dict())
            elif turn.speaker != self._speaker:
                say(f"{clock(turn.start)}  {turn.speaker}")
            self._speaker = turn.speaker


@contextmanager
def _meter(wanted: bool) -> Iterator[Callable[["Status"], None]]:
    if not (wanted and sys.stdout.isatty()):
        yield lambda status: None
        return
    from rich.live import Live
    from rich.text import Text

    def show(status: "Status") -> None:
        bar = ("█" * max(0, round((status.level_db + 70) / 3)))[:22].ljust(22, "·")
        line = f"{clock(status.time)}  {bar} {status.level_db:4.0f} dBFS  SNR {decibels(status.snr_db) or '-':>6}  "
        live.update(Text.assemble(line, (printable(status.speaker or ""), "bold green")), refresh=True)

    with Live(Text("Listening; Ctrl-C ends it."), auto_refresh=False, transient=True) as live:
        yield show
