"""Help that is whole and plain. Typer by itself cuts descriptions short, and shows Python's types."""

import re
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup


def _complete(command: TyperCommand | TyperGroup) -> None:
    """The list of commands gets the first sentence whole, and every value gets a name."""
    command.short_help = re.split(r"(?<=\.)\s", " ".join((command.help or "").split()))[0]
    for parameter in command.params:
        parameter.metavar = parameter.metavar or (parameter.name or "").rpartition("_")[2].upper()


def _without_range(text: str) -> str:
    """Typer appends a limit such as [x>=1], which the error for a wrong value gives too."""
    return re.sub(r"; x>=\d+(?=])|\s*\[x>=\d+]", "", text)


def _usage(argument: TyperArgument) -> str:
    name = (argument.metavar or "").strip("[].") + "..." * (argument.nargs != 1)
    return name if argument.required else f"[{name}]"


class Group(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _complete(self)


class Command(TyperCommand):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _complete(self)
        self._arguments = [parameter for parameter in self.params if isinstance(parameter, TyperArgument)]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *map(_usage, self._arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(_usage(argument), argument.help or "") for argument in self._arguments]
        records = [option.get_help_record(ctx) for option in self.get_params(ctx) if option not in self._arguments]
        options = [(flags, _without_range(text)) for flags, text in filter(None, records)]
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
