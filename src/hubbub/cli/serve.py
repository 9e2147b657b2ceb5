"""serve."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import EngineName, FalseAccept, GalleryPath, open_gallery
from hubbub.cli.output import notice, say
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.gallery import Gallery
    from hubbub.server.assistant.proxy import Proxy

LOOPBACK = "127.0.0.1"
WITHOUT_HTTPS = (
    "Without --cert, voices and the token cross your network unencrypted, and browsers give the page no microphone"
    " at a network address. To use a phone's, serve HTTPS: add --cert cert.pem --key key.pem."
)


def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 opens it to your network.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[str | None, typer.Option(envvar="HUBBUB_TOKEN", help="By default, a new random one.")] = None,
    allow_host: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A name that it also goes by.")] = None,
    certificate: Annotated[
        Path | None, typer.Option("--cert", metavar="PEM", help="For HTTPS, which a phone's microphone needs.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="PEM", help="The certificate's key, if it is a file apart.")
    ] = None,
    wyoming: Annotated[
        int | None, typer.Option(metavar="PORT", min=0, max=65535, help="Also be a Wyoming speech-to-text server.")
    ] = None,
    transcriber: Annotated[
        str | None, typer.Option(metavar="URI", help="The server that does the transcribing: tcp://HOST:PORT.")
    ] = None,
    wyoming_allow: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="An address or network that Wyoming answers.")
    ] = None,
    webhook: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="HUBBUB_WEBHOOK", help="POST who spoke here, before each transcript."),
    ] = None,
    drop_strangers: Annotated[bool, typer.Option("--drop-strangers", help="Transcribe enrolled voices only.")] = False,
    name_in_text: Annotated[
        bool, typer.Option("--name-in-text", help='Begin transcripts with "[NAME] ", for a language model.')
    ] = False,
    false_accept: FalseAccept = None,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Serve the web page, the HTTP API and a voice assistant."""
    from hubbub.recognition.decision import check_false_accept
    from hubbub.server.assistant.commands import Assistant
    from hubbub.server.assistant.proxy import Proxy
    from hubbub.server.assistant.transcriber import Transcriber
    from hubbub.server.assistant.webhook import Webhook

    wants_assistant = wyoming is not None or transcriber or wyoming_allow or drop_strangers or name_in_text
    if wants_assistant and (wyoming is None or not transcriber):
        raise InputError("A voice assistant needs both --wyoming PORT and --transcriber tcp://HOST:PORT")
    if webhook is not None and not wants_assistant:
        raise InputError("The webhook is told only what a voice assistant hears", "Add --wyoming and --transcriber")
    if key and not certificate:
        raise InputError("--key needs --cert")
    if false_accept is not None:
        check_false_accept(false_accept)
    with open_gallery(gallery, create=True, engine=engine) as opened:
        proxy = None
        if transcriber and wyoming is not None:
            hook = None if webhook is None else Webhook(webhook)
            assistant = Assistant(opened, Transcriber(transcriber), hook, false_accept, drop_strangers, name_in_text)
            proxy = Proxy(assistant, wyoming_allow or ()), wyoming
        if opened.path and not opened.path.exists():
            notice(f"There is no gallery at {opened.path} yet; the first enrolment makes it.")
        run_server(opened, host, port, token, allow_host or (), certificate, key, false_accept, proxy)


def run_server(
    gallery: "Gallery",
    host: str = LOOPBACK,
    port: int = 0,
    token: str | None = None,
    hosts: Sequence[str] = (),
    certificate: Path | None = None,
    key: Path | None = None,
    false_accept: float | None = None,
    proxy: "tuple[Proxy, int] | None" = None,
    open_browser: bool = False,
) -> None:
    """`proxy` comes with its port."""
    import ipaddress
    import re
    import secrets
    import socket
    import threading
    import webbrowser

    from hubbub.server import running
    from hubbub.server.app import create_app
    from hubbub.server.assistant.routes import satellite_router
    from hubbub.voices.segmenters import best_segmenter

    token = secrets.token_urlsafe(24) if token is None else token
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("The token must be one or more ASCII characters, with no spaces")
    http = running.bind(host, port)
    wyoming = proxy and (proxy[0], running.bind(host, proxy[1]))
    local = ipaddress.ip_address(http.getsockname()[0]).is_loopback
    names = [host] if local else [host, socket.gethostname(), f"{socket.gethostname()}.local"]
    routes = satellite_router(proxy[0].assistant.satellite, gallery) if proxy else None
    app = create_app(gallery, token, [*names, *hosts], false_accept=false_accept, assistant=routes)
    config = running.configure(app, certificate, key)
    gallery.recogniser()  # loads the model, and shows what is wrong with the gallery before anyone calls
    if not (local or certificate):
        notice(WITHOUT_HTTPS)
    if wyoming:
        answered = ", ".join(["this machine", *wyoming[0].allowed])
        notice(f"Wyoming is on port {wyoming[1].getsockname()[1]}, and answers {answered}.")
        best_segmenter()  # or the first command would wait for its download
    first, *others = running.links(host, http, token, secure=bool(certificate))
    say(f"hubbub is at {first}")
    for link in others:
        say(f"Other devices reach it, without their microphone, at {link}")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[first], daemon=True).start()
    running.run(config, http, wyoming)
