"""The HTTP API and the WebSocket, as `hubbub serve` gives them."""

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

from helpers import VOICES, conversation, needs_posix, run, serving, voice, wav_bytes
from hubbub import Gallery, Recording, analyse_noise, demo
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
    assert client.delete("/v1/speakers/norman").status_code == 204
    assert client.delete("/v1/speakers/norman").status_code == 404


@pytest.mark.parametrize("name", [".", ".."])
def test_names_that_a_path_cannot_hold_go_in_an_option(client, name):
    who = {"speaker": name}
    assert client.post("/v1/speakers/", params=who, files={"file": STRANGER}).json()["speaker"] == name
    assert client.post("/v1/verify/", params=who, files={"file": STRANGER}).json()["speaker"] == name
    assert client.delete("/v1/speakers/", params=who).status_code == 204
    assert client.post("/v1/speakers/", params=who, files={"file": STRANGER}).status_code == 200
    assert client.delete(f"/v1/speakers/{name.replace('.', '%2E')}").status_code == 204


def test_another_voice_needs_force_and_can_be_heard_and_removed(client):
    def recordings():
        return client.get("/v1/recordings?speaker=cori").json()["recordings"]

    other = {"file": wav_bytes(voice("norman", "enrol"))}
    refused = client.post("/v1/speakers/cori", files=other)
    assert refused.status_code == 409
    assert len(recordings()) == 1
    assert client.post("/v1/speakers/cori", files=other, data={"force": "true"}).status_code == 200
    path = f"/v1/recordings/{recordings()[1]['id']}"
    assert np.array_equal(Recording(client.get(f"{path}?speaker=cori").content).read(), voice("norman", "enrol"))
    assert Recording(client.get(f"{path}?speaker=cori&seconds=2").content).seconds() == 2
    assert client.delete(f"{path}?speaker=john").status_code == 404
    assert client.delete(f"{path}?speaker=cori").status_code == 204
    assert len(recordings()) == 1


def test_two_names_of_one_voice_are_merged(client):
    for name, clip in (("N", "enrol"), ("Norman", "new2")):
        client.post(f"/v1/speakers/{name}", files={"file": wav_bytes(voice("norman", clip))})
    assert client.post("/v1/merge?speaker=N&into=cori").status_code == 409
    assert client.post("/v1/merge", data={"speaker": "N", "into": "Norman"}).status_code == 204
    assert len(client.get("/v1/recordings?speaker=Norman").json()["recordings"]) == 2
    assert client.get("/v1/recordings?speaker=N").status_code == 404
    client.delete("/v1/speakers/Norman")


def test_only_the_given_turns_are_enrolled(client):
    samples, turns = conversation("john", "norman")
    data = {"turns": json.dumps([turns[1][:2]])}
    assert client.post("/v1/speakers/N", files={"file": wav_bytes(samples)}, data=data).status_code == 200
    assert client.post("/v1/identify?closed_set=true", files={"file": STRANGER}).json()["speaker"] == "N"
    client.delete("/v1/speakers/N")


def test_every_route_that_reads_recordings_takes_a_channel(client):
    call = {"file": wav_bytes(np.stack([voice("john")[:48_000], voice("cori")[:48_000]], 1))}
    assert client.post("/v1/identify?channel=1", files=call).json()["speaker"] == "john"
    assert client.post("/v1/identify", files=call, data={"channel": 2}).json()["speaker"] == "cori"
    assert list(client.post("/v1/timeline?channel=2", files=call).json()["talk_time"]) == ["cori"]
    for route in ("identify", "verify/john", "speakers/john", "timeline", "timelines", "noise", "mix"):
        options = {"channel": 3, "snr": 0} if route == "mix" else {"channel": 3}
        assert "no channel 3" in client.post(f"/v1/{route}", params=options, files=call).json()["detail"]


@pytest.mark.parametrize("place", ["params", "data"])
@pytest.mark.parametrize(("rate", "outcome"), [(0.5, "match"), (1e-9, "unknown")])
def test_the_threshold_can_be_set_in_the_address_or_the_form(client, place, rate, outcome):
    noisy = client.post("/v1/mix?snr=3&kind=white", files={"file": JOHN}).content
    answer = client.post("/v1/verify/john", files={"file": noisy}, **{place: {"false_accept": rate}})
    assert answer.json()["outcome"] == outcome


def test_the_rate_is_the_requests_or_else_the_servers_or_else_the_gallerys(served):
    def threshold(**options):
        with served.client() as client:
            return client.post("/v1/identify", files={"file": JOHN}, params=options).json()["threshold"]

    lax, strict = threshold(false_accept=0.2), threshold(false_accept=1e-4)
    served.gallery.set_false_accept(0.2)
    assert threshold() == lax
    served.stop()
    served.start(false_accept=1e-4)
    assert threshold() == strict
    assert threshold(false_accept=0.2) == lax


@pytest.mark.parametrize(
    ("path", "request_", "cause"),
    [
        (
            "identify?false-accept=0.1",
            {},
            "no option 'false-accept'. This call takes: channel, closed_set, false_accept",
        ),
        ("identify", {"data": {"threshold": "3"}}, "no option 'threshold'"),
        ("identify?false_accept=0.1", {"data": {"false_accept": "0.2"}}, "false_accept was given more than once"),
        ("identify", {"files": [("file", JOHN), ("file", STRANGER)]}, "file was given more than once"),
        ("identify", {"files": {"file": JOHN, "false_accept": b"0.2"}}, "false_accept must be text"),
        ("identify", {"data": {"top": "many"}}, "top: Input should be a valid integer"),
        ("verify/john?closed_set=true", {}, "no option 'closed_set'"),
        ("verify/john?speaker=cori", {}, "both in the path and as speaker"),
        ("speakers/x?turns=[[0,1]]", {}, "no option 'turns'"),
        ("timeline?speakers=several", {}, "not a number of speakers"),
        ("mix?snr=0&kind=pink", {"files": {"file": JOHN, "noise": JOHN}}, "Both a noise and a kind"),
    ],
)
def test_no_option_is_passed_over(client, path, request_, cause):
    response = client.post(f"/v1/{path}", **{"files": {"file": JOHN}} | request_)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_a_timeline_in_one_call(client):
    files = {"file": wav_bytes(conversation("cori", "norman")[0])}
    timeline = client.post("/v1/timeline", files=files).json()
    assert list(dict.fromkeys(turn["speaker"] for turn in timeline["turns"])) == ["cori", "unknown 1"]
    assert set(timeline["talk_time"]) == {"cori", "unknown 1"}
    assert len(timeline["levels"]) == pytest.approx(10 * timeline["seconds"], abs=1)
    assert len(client.post("/v1/timeline?speakers=1", files=files).json()["voices"]) == 1
    files["transcript"] = b"1\n00:00:00,500 --> 00:00:02,000\nHello there\n"
    assert client.post("/v1/timeline", files=files).json()["passages"][0]["speaker"] == "cori"


def test_the_noise_report_is_pythons(server, client):
    crowd = (demo.FOLDER / "crowd.ogg").read_bytes()
    options = {"whole": True, "telephone": True, "clip_seconds": 2}
    with Gallery(server.gallery) as gallery:
        expected = analyse_noise(Recording(crowd, name="crowd"), gallery=gallery, **options).to_dict()
    answer = client.post("/v1/noise", files={"file": ("crowd", crowd)}, data=options)
    assert answer.json() == json.loads(json.dumps(expected))


def untyped_parts(schema, where):
    """The places in a JSON schema that allow anything at all."""
    if "$ref" in schema or "const" in schema:
        return
    parts = [*schema.get("anyOf", ()), *schema.get("prefixItems", ()), *schema.get("properties", {}).values()]
    parts += [schema[key] for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)]
    if not parts and schema.get("type") in (None, "object", "array"):
        yield where
    for part in parts:
        yield from untyped_parts(part, where)


def test_every_response_has_a_typed_schema(family):
    with serving("--gallery", family, "--wyoming", 0, "--transcriber", "tcp://127.0.0.1:1") as server:
        document = httpx.get(f"{server.url}/openapi.json").json()
    schemas = dict(document["components"]["schemas"])
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            for status, response in operation["responses"].items():
                contents = {} if status == "204" else response.get("content") or {"nothing": {}}
                schemas |= {(method, path, status, kind): each.get("schema", {}) for kind, each in contents.items()}
    assert {"/v1/identify", "/v1/speakers/{name}", "/v1/timeline", "/v1/noise"} < set(document["paths"])
    assert [where for name, schema in schemas.items() for where in untyped_parts(schema, name)] == []


@pytest.mark.parametrize(
    ("path", "request_"),
    [
        ("identify", {}),
        ("identify", {"files": {"file": b""}}),
        ("identify", {"files": {"file": JOHN[:30]}}),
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
    assert response.is_client_error
    assert len(response.json()["detail"].split()) > 2


def test_it_is_on_loopback_and_behind_its_token(server, client):
    assert server.url.startswith("http://127.0.0.1:")
    assert len(server.token) >= 32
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


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def speakers_in(messages):
    return list(dict.fromkeys(turn["speaker"] for message in messages for turn in message["turns"]))


def finish(live, data):
    live.send(data)
    live.send("end")
    return [json.loads(message) for message in live]


def test_live_audio_is_named_in_messages_of_any_size(server):
    data = pcm(np.repeat(conversation("john", "cori")[0], 2))
    with connect(f"{server.live}?token={server.token}&rate=32000", max_queue=None) as live:
        for first in range(0, len(data), 9999):
            live.send(data[first : first + 9999])
        assert speakers_in(finish(live, b"")) == ["john", "cori"]


def test_live_audio_takes_a_channel(server):
    call = np.stack([voice("john")[:48_000], voice("cori")[:48_000]], 1)
    with connect(f"{server.live}?token={server.token}&channels=2&channel=2", max_queue=None) as live:
        assert speakers_in(finish(live, pcm(call))) == ["cori"]


@pytest.mark.parametrize(
    ("option", "cause"), [("rate=5", "sample rate"), ("channel=2", "no channel 2"), ("sample_rate=8000", "no option")]
)
def test_a_bad_live_option_is_explained(server, option, cause):
    with connect(f"{server.live}?token={server.token}&{option}") as live:
        assert cause in json.loads(live.recv())["error"]


@needs_posix
@pytest.mark.parametrize("how", ["replaced", "deleted"])
def test_nobody_is_named_from_a_gallery_file_that_has_gone(served, api, tmp_path, how):
    path, backup = served.gallery.path, tmp_path / "backup.db"
    served.gallery.export_speakers(backup, ["cori"])
    with connect(f"ws://127.0.0.1:{served.port}/v1/listen?token={served.token}", max_queue=None) as live:
        live.send(pcm(voice("john")[:48_000]))
        before = [json.loads(live.recv()) for _ in range(12)]
        assert before[-1]["speaker"] == "john"
        backup.replace(path) if how == "replaced" else path.unlink()
        assert "john" not in json.dumps(finish(live, pcm(voice("john", "new2"))))
    assert "john" not in api.post("/v1/identify", files={"file": JOHN}).text
    assert "john" not in api.get("/v1/speakers").text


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
        assert server.url.startswith("https:")
        assert httpx.get(f"{server.url}/v1/speakers", **options).json()["engine"] == "builtin"
