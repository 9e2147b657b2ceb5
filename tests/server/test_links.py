"""The links that `hubbub serve` prints."""

import socket

import pytest

from hubbub.server.running import links


@pytest.mark.parametrize(
    ("host", "secure", "expected"),
    [
        ("127.0.0.1", False, ["http://127.0.0.1"]),
        ("::1", False, ["http://[::1]"]),
        ("0.0.0.0", False, ["http://127.0.0.1", "http://kitchen"]),
        ("0.0.0.0", True, ["https://kitchen"]),
    ],
)
def test_the_first_link_is_one_on_which_browsers_give_the_microphone(host, secure, expected, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "kitchen")
    with socket.create_server(("127.0.0.1", 0)) as listening:
        port = listening.getsockname()[1]
        assert links(host, listening, "a&b", secure) == [f"{start}:{port}/?token=a%26b" for start in expected]
