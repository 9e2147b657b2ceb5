"""timeline and listen."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.outputs import protect
from hubbub.base.text import printable
from hubbub.cli.enrolling import show_enrolments
from hubbub.cli.options import (
    AsJson,
    Device,
    EngineName,
    FalseAccept,
    GalleryPath,
    Plot,
    at_most_one,
    open_gallery,
    optional_gallery,
)
from hubbub.cli.output import clock, decibels, notice, percent, print_json, print_table, progress, say
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.timeline.live import Status
    from hubbub.timeline.turns import Timeline, Turn


def timeline(
    file: str,
    as_json: AsJson = False,
    rttm: Annotated[bool, typer.Option("--rttm", help="RTTM, for scoring tools.")] = False,
    srt: Annotated[bool, typer.Option("--srt", help="Subtitles.")] = False,
    plot: Plot = None,
    enroll: Annotated[
        list[str] | None, typer.Option(metavar='"unknown 1=NAME"', help="Enrol one of the voices under a name.")
    ] = None,
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Who spoke when. Voices that are not enrolled are "unknown 1", "unknown 2" and so on."""
    at_most_one(json=as_json, rttm=rttm, srt=srt)
    wanted = [_parse_enrolment(text) for text in enroll or ()]
    with open_gallery(gallery, create=True, engine=engine) if wanted else optional_gallery(gallery, engine) as opened:
        if plot:
            from hubbub.base.figures import check_picture

            check_picture(plot)
            protect([file, opened.path], plot)
        with progress("Listening"):
            found = opened.timeline(file, false_accept=false_accept)
        if wanted:
            excerpts = [(name, found.excerpt(label)) for label, name in wanted]
            show_enrolments([opened.enroll(name, excerpt) for name, excerpt in excerpts], as_json)
        elif rttm or srt:
            print(found.to_rttm() if rttm else found.to_srt(), end="")
        elif as_json:
            for turn in found.turns:
                print_json(turn.to_dict())
        elif found.turns:
            _print_tables(found)
    if not found.turns:
        notice(f"No speech was found in {file}.")
    if plot:
        from hubbub.timeline.picture import draw_timeline

        draw_timeline(found, plot)


def listen(
    source: Annotated[str | None, typer.Argument(metavar="[-]", help="- reads WAV from standard input.")] = None,
    as_json: AsJson = False,
    device: Device = None,
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Who is speaking now, at the microphone or in a stream. Ctrl-C ends it.

    With --json, a line comes as soon as a speaker is known, and then about one a second while they go on.
    """
    from hubbub.audio.microphone import microphone_blocks, stream_blocks

    if source not in (None, "-") or (source and device):
        raise InputError("listen takes a --device or -", "For a file, use: hubbub timeline FILE")
    piped = "-" in (source, device)
    blocks = stream_blocks(sys.stdin.buffer) if piped else microphone_blocks(device)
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


def _parse_enrolment(text: str) -> tuple[str, str]:
    from hubbub.base import names

    label, equals, name = text.partition("=")
    if not equals:
        raise InputError(f"--enroll {text!r} does not say which voice is whose", 'Write: --enroll "unknown 1=Ana"')
    return f"unknown {label}" if label.strip().isdecimal() else label, names.tidy(name)


def _print_tables(found: "Timeline") -> None:
    styles = {turn.speaker: "bold green" if turn.enrolled else "yellow" for turn in found.turns}
    turns = [(clock(turn.start), clock(turn.end), (turn.speaker, styles[turn.speaker])) for turn in found.turns]
    print_table((">Start", ">End", "Speaker"), turns)
    say()
    times, confidences = found.talk_time(), {turn.speaker: turn.confidence for turn in found.turns}
    totals = [
        (
            (name, styles[name]),
            clock(seconds),
            f"{100 * seconds / sum(times.values()):.0f} %",
            percent(confidences[name]),
        )
        for name, seconds in times.items()
    ]
    print_table(("Speaker", ">Talk time", ">Share", ">Confidence"), totals)
    if unknown := next((turn.speaker for turn in found.turns if not turn.enrolled), None):
        notice(f'To give a voice a name, add: --enroll "{unknown}=NAME"')
