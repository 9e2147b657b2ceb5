"""The commands, put together."""

import logging
import sys
from typing import Annotated

import typer

import hubbub
from hubbub.cli import calibrate, demo, enrolling, lab, listen, noise, recognition, research, serve, speakers, timeline
from hubbub.cli.help import Command, Group
from hubbub.cli.output import complain, notice
from hubbub.errors import HubbubError

app = typer.Typer(
    cls=Group,
    help="Speaker identification that keeps working in real noise. To see it work, run: hubbub demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    *(demo.demo, enrolling.enroll, recognition.identify, recognition.verify, recognition.compare),
    *(timeline.timeline, listen.listen, serve.serve, enrolling.engine, enrolling.false_accept, calibrate.calibrate),
    *(noise.noise, noise.mix, lab.evaluate, lab.reproduce, research.embed, research.score),
):
    app.command(cls=Command)(command)
for subcommand in speakers.app.registered_commands:
    subcommand.cls = Command
app.add_typer(speakers.app, name="speakers", cls=Group)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hubbub {hubbub.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def run() -> None:
    log = logging.getLogger("hubbub")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="hubbub")
    except HubbubError as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        sys.exit(2)
    except MemoryError:
        complain("There is not enough memory for this job.")
        sys.exit(2)
