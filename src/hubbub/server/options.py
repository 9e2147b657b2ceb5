"""The options that several routes take."""

from typing import Annotated

from fastapi import Depends, Query
from starlette.requests import HTTPConnection

from hubbub.errors import InputError


async def _false_accept(
    connection: HTTPConnection,
    false_accept: Annotated[
        float | None, Query(description="The share of strangers that may get a name; by default, the server's.")
    ] = None,
) -> float | None:
    return connection.app.state.false_accept if false_accept is None else false_accept


async def _speaker_name(
    name: str,
    speaker: Annotated[str, Query(description="The name, in place of the path's, which cannot be . or ..")] = "",
) -> str:
    if name and speaker:
        raise InputError("The name was given both in the path and as speaker", "Give one")
    return name or speaker


FalseAccept = Annotated[float | None, Depends(_false_accept)]
SpeakerName = Annotated[str, Depends(_speaker_name)]
Channel = Annotated[int | None, Query(ge=1, description="Hear only this channel or track; 1 is the first.")]
Force = Annotated[bool, Query(description="Go ahead even if the voice is clearly someone else's.")]
Word = Annotated[str | None, Query(description="The word or phrase that is said.")]
