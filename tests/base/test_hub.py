"""Downloading, against a local stand-in for the hub and its CDN. The model served is a copy of builtin."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hubbub import Gallery, demo
from hubbub.base.folders import DATA
from hubbub.base.hub import RETRY_HOURS, Pin

MODEL = (DATA / "voiceprint.onnx").read_bytes()
SHA256 = hashlib.sha256(MODEL).hexdigest()
PIN = Pin("someone/models", "onnx/model.onnx", "0" * 40, SHA256)
COMMAND = f"""
from dataclasses import replace
from hubbub import cli
from hubbub.base.hub import Pin
from hubbub.engines import registry
registry.BEST = registry.KNOWN_MODELS[0] = replace(registry.BUNDLED, names=("campplus",), source={PIN!r})
cli.main()
"""
OPTIONAL = f"""
import sys
from concurrent.futures import ThreadPoolExecutor
from hubbub.base.hub import Pin, fetch_if_available
paths = set(ThreadPoolExecutor().map(fetch_if_available, [{PIN!r}] * 3))
print("missing" if paths == {{None}} else "found", *{{"huggingface_hub"}} & set(sys.modules))
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, str(self.headers)))
        with suppress(ConnectionError):
            if self.path == "/cdn":
                self.send_file(self.server.behaviour)
            elif self.path.endswith(f"/resolve/{PIN.revision}/{PIN.file}") and self.server.behaviour != "refusing":
                xet = {"X-Xet-Hash": SHA256, "X-Xet-Refresh-Route": "/xet"}
                self.begin(302, {"Location": "/cdn", "Content-Length": 0} | xet)
            else:
                self.send_error(403)

    def begin(self, status, headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def send_file(self, behaviour):
        if behaviour == "refusing CDN":
            return self.send_error(403)
        if behaviour == "silent":
            return self.server.closing.wait()
        if behaviour == "cut once" and "Range" in self.headers:
            rest = MODEL[int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) :]
            self.begin(206, {"Content-Length": len(rest)})
            return self.wfile.write(rest)
        self.begin(200, {"Content-Length": len(MODEL)})
        self.wfile.write(MODEL[:5000])
        if behaviour == "stalled":
            return self.server.closing.wait()
        while behaviour == "trickling" and not self.server.closing.wait(0.2):
            self.wfile.write(b"0")
        if behaviour == "slow":  # it takes longer in all than a stall may
            for first in range(5000, 45_000, 5000):
                time.sleep(0.5)
                self.wfile.write(MODEL[first : first + 5000])
            return self.wfile.write(MODEL[45_000:])
        return self.wfile.write({"well": MODEL[5000:], "wrong": MODEL[:4999:-1]}.get(behaviour, b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.behaviour, server.requests, server.closing = "well", [], threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_DOWNLOAD_TIMEOUT": "3",
            "HUBBUB_CACHE": str(tmp_path / "cache"),
        }

        def run(program, *arguments, **variables):
            line = [sys.executable, "-c", program, *arguments]
            done = subprocess.run(line, env=environment | variables, capture_output=True, text=True, timeout=200)
            assert "Traceback" not in done.stderr
            return done

        server.run = run
        server.downloads = lambda: sum(path == "/cdn" for path, _ in server.requests)
        yield server
        server.closing.set()
        server.shutdown()


def enrol(hub, gallery, *options):
    return hub.run(COMMAND, "enroll", "John", demo.clip("john"), "--gallery", gallery, *options)


def test_a_new_gallery_downloads_once_even_slowly(hub, tmp_path):
    hub.behaviour = "slow"
    for name in ("a.db", "b.db"):
        enrol(hub, tmp_path / name)
        assert Gallery(tmp_path / name).engine == "campplus"
    assert hub.downloads() == 1


def test_a_failed_download_ends_in_a_gallery_on_builtin_that_can_switch(hub, tmp_path):
    hub.behaviour, gallery = "stalled", tmp_path / "a.db"
    done = enrol(hub, gallery)
    assert "stalled for 3 s" in done.stderr
    assert "hubbub engine campplus" in done.stderr
    assert Gallery(gallery).engine == "builtin"
    hub.behaviour = "well"
    hub.run(COMMAND, "engine", "campplus", "--gallery", gallery)
    assert Gallery(gallery).engine == "campplus"


def test_an_engine_that_was_asked_for_is_never_replaced(hub, tmp_path):
    hub.behaviour = "refusing CDN"
    done = enrol(hub, tmp_path / "a.db", "--engine", "campplus")
    assert done.returncode == 2
    assert "403 Forbidden" in done.stderr
    assert not (tmp_path / "a.db").exists()


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("refusing", "403 Forbidden"),
        ("refusing CDN", "403 Forbidden"),
        ("gone", "cannot be reached"),
        ("silent", "stalled"),
        ("trickling", "stalled"),
        ("cut", "broke off"),
        ("wrong", "wrong checksum"),
    ],
)
def test_a_failure_names_its_cause_once_and_leaves_no_model(hub, tmp_path, behaviour, cause):
    hub.behaviour = behaviour
    if behaviour == "gone":
        hub.shutdown()
        hub.server_close()
    assert hub.run(OPTIONAL).stderr.count(cause) == 1
    assert not any(path.stat().st_size > 100 for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_a_transfer_that_breaks_off_is_resumed(hub):
    hub.behaviour = "cut once"
    assert hub.run(OPTIONAL).stdout.startswith("found")


def test_the_hub_is_left_alone_for_some_hours_after_a_failure(hub, tmp_path):
    hub.behaviour = "refusing"
    hub.run(OPTIONAL)
    hub.behaviour = "well"
    again = hub.run(OPTIONAL)
    assert again.stdout == "missing\n"
    assert again.stderr == ""
    for record in (tmp_path / "cache").glob("*.failed-*"):
        os.utime(record, (0, time.time() - RETRY_HOURS * 3600))
    assert hub.run(OPTIONAL).stdout.startswith("found")
    assert hub.run(OPTIONAL).stdout == "found\n"


def test_offline_is_said_once_and_does_not_outlast_the_variable(hub):
    first, second = (hub.run(OPTIONAL, HF_HUB_OFFLINE="1") for _ in range(2))
    assert first.stdout == "missing\n"
    assert first.stderr.count("HF_HUB_OFFLINE") == 1
    assert second.stderr == ""
    assert not hub.requests
    assert hub.run(OPTIONAL).stdout.startswith("found")


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "file").touch()
    assert hub.run(OPTIONAL, HUBBUB_CACHE=str(tmp_path / "file/cache")).stderr.count("cannot be written") == 1


def test_processes_share_one_download_and_a_damaged_copy_is_replaced(hub, tmp_path):
    list(ThreadPoolExecutor().map(hub.run, [OPTIONAL] * 3))
    assert hub.downloads() == 1
    hub.run(OPTIONAL)
    copy = tmp_path / "cache/someone--models--onnx--model.onnx"
    copy.write_bytes(MODEL[::-1])
    hub.run(OPTIONAL)
    assert hashlib.sha256(copy.read_bytes()).hexdigest() == SHA256


def test_a_download_asks_for_the_file_and_tells_nothing(hub):
    hub.run(OPTIONAL, HF_TOKEN="hf_secret")
    assert [path for path, _ in hub.requests] == [f"/{PIN.repository}/resolve/{PIN.revision}/{PIN.file}", "/cdn"]
    assert not any("hf_secret" in headers for _, headers in hub.requests)
