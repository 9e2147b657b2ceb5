import json
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import quote

import httpx
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from helpers import VOICES, conversation, run, serving, voice, wav_bytes
from hubbub import Gallery, Recording, demo
from hubbub.base import limits

JOHN, STRANGER = wav_bytes(voice("john")), wav_bytes(voice("norman"))


@pytest.fixture(scope="module")
def server(_family, tmp_path_factory):
    path = shutil.copy(_family, tmp_path_factory.mktemp("served"))
    with serving("--gallery", path) as running:
        running.gallery, running.live = path, running.url.replace("http", "ws") + "/v1/listen"
        yield running


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {server.token}"}, timeout=60) as opened:
        yield opened


def test_identify_gives_pythons_answer_and_keeps_no_audio(server, client):
    with Gallery(server.gallery) as gallery:
        before, expected = gallery.path.read_bytes(), gallery.identify(Recording(JOHN, name="é a.wav")).to_dict()
        assert client.post("/v1/identify", files={"file": ("é a.wav", JOHN)}).json() == json.loads(json.dumps(expected))
        assert [path.read_bytes() for path in gallery.path.parent.iterdir()] == [before]


def test_a_speakers_whole_life(client):
    name = "A/B ?#%é <i>"
    path = f"/v1/speakers/{quote(name, safe='')}"
    files = [("file", wav_bytes(voice("norman", clip))) for clip in ("enrol", "new2")]
    assert len(client.post(path, files=files).json()["clips"]) == 2
    assert client.post(path.replace("speakers", "verify"), files={"file": STRANGER}).json()["speaker"] == name
    assert client.patch(path, json={"name": "Norman"}).status_code == 204
    assert client.post("/v1/identify", files={"file": STRANGER}).json()["speaker"] == "Norman"
    assert [client.delete("/v1/speakers/norman").status_code for _ in range(2)] == [204, 404]


def test_the_threshold_can_be_set(client):
    noisy = client.post("/v1/mix?snr=3&kind=white", files={"file": JOHN}).content
    outcomes = [
        client.post(f"/v1/verify/john?false_accept={rate}", files={"file": noisy}).json()["outcome"]
        for rate in (0.5, 1e-9)
    ]
    assert outcomes == ["match", "unknown"]


def test_timeline_noise_and_schema(client):
    timeline = client.post("/v1/timeline", files={"file": wav_bytes(conversation("cori", "norman")[0])}).json()
    assert [turn["speaker"] for turn in timeline["turns"]] == ["cori", "unknown 1"]
    assert client.post("/v1/noise", files={"file": (demo.FOLDER / "crowd.ogg").read_bytes()}).json()["masking"] > 0.3
    assert {"/v1/identify", "/v1/speakers/{name}", "/v1/timeline", "/v1/noise"} < set(
        client.get("/openapi.json").json()["paths"]
    )


@pytest.mark.parametrize(
    ("path", "request_"),
    [
        ("identify", {}),
        ("identify", {"files": {"file": b""}}),
        ("identify", {"files": {"file": JOHN[:9000]}}),
        ("identify", {"content": JOHN}),
        ("identify", {"data": {"file": "text"}}),
        ("identify", {"content": b"junk", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}),
        ("identify?top=0", {"files": {"file": JOHN}}),
        ("identify?false_accept=nan", {"files": {"file": JOHN}}),
        ("verify/nobody", {"files": {"file": JOHN}}),
        ("speakers/%00", {"files": {"file": JOHN}}),
        ("speakers/", {"files": {"file": JOHN}}),
        ("speakers/x", {"files": {"file": wav_bytes(np.zeros(16_000))}}),
        ("speakers/x", {"files": {"file": JOHN}, "data": {"turns": "[[5, 1]]"}}),
        ("mix?snr=inf", {"files": {"file": JOHN}}),
        ("mix?snr=0&kind=/etc/passwd", {"files": {"file": JOHN}}),
    ],
)
def test_bad_input_gets_a_4xx_with_its_cause(client, path, request_):
    response = client.post(f"/v1/{path}", **request_)
    assert (response.status_code // 100, bool(response.json()["detail"])) == (4, True)


def test_it_is_on_loopback_and_behind_its_token(server, client):
    assert (server.url.startswith("http://127.0.0.1:"), len(server.token) >= 32) == (True, True)
    assert httpx.get(f"{server.url}/healthz").status_code == 200
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": server.token}):
        assert httpx.get(f"{server.url}/v1/speakers?token={server.token}", headers=headers).status_code == 401
    for headers in (
        {"Host": "elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert client.get("/v1/speakers", headers=headers).status_code == 403
    assert client.get("/v1/speakers", headers={"Origin": server.url}).status_code == 200


def test_the_websocket_is_guarded_too(server):
    port = int(server.url.rpartition(":")[2])
    for address, options in (
        (server.live, {}),
        (f"{server.live}?token={server.token}", {"origin": "http://elsewhere.example"}),
        (
            f"ws://elsewhere.example/v1/listen?token={server.token}",
            {"sock": socket.create_connection(("127.0.0.1", port))},
        ),
    ):
        with pytest.raises(InvalidStatus, match="403"):
            connect(address, **options)


def test_live_audio_is_named_in_messages_of_any_size(server):
    pcm = (np.repeat(conversation("john", "cori")[0], 2) * 32767).astype("<i2").tobytes()
    with connect(f"{server.live}?token={server.token}&rate=32000", max_queue=None) as live:
        for first in range(0, len(pcm), 9999):
            live.send(pcm[first : first + 9999])
        live.send("end")
        messages = [json.loads(message) for message in live]
    assert list(dict.fromkeys(turn["speaker"] for message in messages for turn in message["turns"])) == ["john", "cori"]
    with connect(f"{server.live}?token={server.token}&rate=5") as live:
        assert "sample rate" in live.recv()


def test_uploads_and_live_connections_are_bounded(server, client):
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as raw:
        headers = f"Authorization: Bearer {server.token}\r\nContent-Type: multipart/form-data; boundary=x"
        headers += f"\r\nContent-Length: {limits.MOST_UPLOAD_BYTES + 1}"
        raw.sendall(f"POST /v1/identify HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode())
        assert raw.recv(99).startswith(b"HTTP/1.1 413")
    assert client.patch("/v1/speakers/john", content=(b" " * 2**18 for _ in range(5))).status_code == 413
    with ExitStack() as stack, pytest.raises(InvalidStatus):
        for _ in range(limits.MOST_LIVE_CONNECTIONS + 1):
            stack.enter_context(connect(f"{server.live}?token={server.token}"))


def test_long_work_blocks_neither_health_nor_short_work(client):
    long = wav_bytes(np.tile(conversation("john", "cori")[0], 40))
    with ThreadPoolExecutor(2) as pool:
        jobs, answered = (
            [pool.submit(client.post, "/v1/timeline", files={"file": ("réunion 1.wav", long)}) for _ in range(2)],
            0,
        )
        while not any(job.done() for job in jobs):
            assert client.get("/healthz").status_code == 200
            answered += client.post("/v1/identify", files={"file": JOHN}).json()["speaker"] == "john"
    assert (answered > 10, [job.result().status_code for job in jobs]) == (True, [200, 200])


def test_many_clients_each_get_their_own_answer(client):
    clips = {name: wav_bytes(voice(name)) for name in VOICES[:3]}
    with ThreadPoolExecutor(32) as pool:
        answers = pool.map(
            lambda name: client.post("/v1/identify", files={"file": clips[name]}).json()["speaker"], VOICES[:3] * 32
        )
        assert tuple(answers) == VOICES[:3] * 32


def test_a_port_in_use_is_explained(server):
    assert (
        "Choose another port"
        in run("serve", "--port", server.url.rpartition(":")[2], "--gallery", server.gallery, status=2).stderr
    )


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_with_a_given_token(family, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    line = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=hubbub",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run([*line, "-keyout", key, "-out", cert], check=True, capture_output=True)
    with serving("--gallery", family, "--cert", cert, "--key", key, "--token", "T") as server:
        options = {"headers": {"Authorization": "Bearer T"}, "verify": ssl.create_default_context(cafile=cert)}
        assert (server.url[:6], httpx.get(f"{server.url}/v1/speakers", **options).json()["engine"]) == (
            "https:",
            "builtin",
        )
