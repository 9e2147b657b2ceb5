import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from helpers import needs_posix, run
from hubbub.cli.app import app


def walk(command, words=()):
    yield words, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from walk(subcommand, (*words, name))


COMMANDS = dict(walk(get_command(app)))
every_command = pytest.mark.parametrize("words", COMMANDS, ids=" ".join)


def help_of(words):
    result = CliRunner().invoke(app, [*words, "--help"], prog_name="hubbub")
    assert result.exit_code == 0
    return " ".join(result.output.split())


@every_command
def test_help_shows_no_python_types(words):
    assert not re.findall(r"<(?:str|int|float|path|file|list|bool)\b.*?>|\{[A-Za-z_.]+\}|x>=|\.{4}", help_of(words))


@every_command
def test_every_option_and_argument_is_explained(words):
    assert [parameter.name for parameter in COMMANDS[words].params if not parameter.help] == []


@pytest.mark.parametrize("words", [words for words in COMMANDS if words], ids=" ".join)
def test_the_list_of_commands_has_each_first_sentence_whole(words):
    summary = COMMANDS[words].short_help
    assert summary.endswith(".")
    assert " ".join(COMMANDS[words].help.split()).startswith(summary)
    assert f"{words[-1]} {summary}".replace(" ", "") in help_of(words[:-1]).replace(" ", "")


def test_help_loads_no_heavy_library():
    imports = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not {"numpy", "onnxruntime", "av", "scipy", "matplotlib", "fastapi"} & set(imports.split())


@needs_posix
@pytest.mark.parametrize(
    ("line", "offered"),
    [("hubbub ide", "identify"), ("hubbub speakers ren", "rename"), ("hubbub evaluate --sch", "--scheduler")],
)
def test_bash_completes_commands_and_options(line, offered, tmp_path):
    script = f"""
        hubbub --install-completion >/dev/null
        source ~/.bashrc
        COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
        $(complete -p hubbub | grep -o '_hubbub[a-z_]*') hubbub
        echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"HOME": str(tmp_path), "PATH": path}
    assert subprocess.check_output(["bash", "-ec", script], env=environment, text=True).strip() == offered
