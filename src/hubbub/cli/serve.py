"""serve."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import EngineName, GalleryPath, open_gallery
from hubbub.cli.output import notice, say
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.gallery import Gallery
    from hubbub.server.assistant import Assistant

LOOPBACK = "127.0.0.1"


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to your network.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[str | None, typer.Option(envvar="HUBBUB_TOKEN", help="By default, a new random one.")] = None,
    allow_host: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A name that it also goes by.")] = None,
    certificate: Annotated[Path | None, typer.Option("--cert", help="PEM; a phone's microphone needs HTTPS.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's private key, if it is a file apart.")] = None,
    wyoming: Annotated[int | None, typer.Option(metavar="PORT", min=0, max=65535, help="Also speak Wyoming.")] = None,
    transcriber: Annotated[str | None, typer.Option(metavar="URI", help="Its speech-to-text server.")] = None,
    wyoming_allow: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="An address or network that Wyoming answers.")
    ] = None,
    drop_strangers: Annotated[bool, typer.Option("--drop-strangers", help="Transcribe enrolled voices only.")] = False,
    name_in_text: Annotated[bool, typer.Option("--name-in-text", help='Begin transcripts with "[NAME] ".')] = False,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Serve the web page and the HTTP API, behind a token; and, with --wyoming, a voice assistant."""
    from hubbub.server.assistant import Assistant

    if (wyoming is None) != (transcriber is None) or (
        wyoming is None and (wyoming_allow or drop_strangers or name_in_text)
    ):
        raise InputError("A voice assistant needs both --wyoming PORT and --transcriber tcp://HOST:PORT")
    if key and not certificate:
        raise InputError("--key needs --cert")
    with open_gallery(gallery, create=True, engine=engine) as opened:
        assistant = None
        if transcriber and wyoming is not None:
            assistant = Assistant(opened, transcriber, wyoming_allow or (), drop_strangers, name_in_text), wyoming
        if opened.path and not opened.path.exists():
            notice(f"There is no gallery at {opened.path} yet; the first enrolment makes it.")
        run_server(opened, host, port, token, allow_host or (), certificate, key, assistant)


def run_server(
    gallery: "Gallery",
    host: str = LOOPBACK,
    port: int = 0,
    token: str | None = None,
    hosts: Sequence[str] = (),
    certificate: Path | None = None,
    key: Path | None = None,
    assistant: "tuple[Assistant, int] | None" = None,
    open_browser: bool = False,
) -> None:
    import ipaddress
    import re
    import secrets
    import socket
    import threading
    import webbrowser

    from hubbub.server import running
    from hubbub.server.app import create_app

    token = secrets.token_urlsafe(24) if token is None else token
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("The token must be one or more ASCII characters, with no spaces")
    http = running.bind(host, port)
    wyoming = assistant and (assistant[0], running.bind(host, assistant[1]))
    local = ipaddress.ip_address(http.getsockname()[0]).is_loopback
    names = [host] if local else [host, socket.gethostname(), f"{socket.gethostname()}.local"]
    config = running.configure(create_app(gallery, token, [*names, *hosts]), certificate, key)
    gallery.recogniser()  # loads the model, and shows what is wrong with the gallery before anyone calls
    address = running.link(host, http, token, secure=bool(certificate))
    if not (local or certificate):
        notice("Without --cert, voices and the token cross your network unencrypted.")
    if wyoming:
        answered = ", ".join(["this machine", *wyoming[0].allowed])
        notice(f"Wyoming is on port {wyoming[1].getsockname()[1]}, and answers {answered}.")
    say(f"hubbub is at {address}")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    running.run(config, http, wyoming)
