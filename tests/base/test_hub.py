"""Downloading, against a local server that speaks the hub's protocol. The model served is a copy of builtin."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hubbub import Gallery, demo
from hubbub.base.folders import DATA
from hubbub.engines.neural.known_models import CAMPPLUS

MODEL = (DATA / "voiceprint.onnx").read_bytes()
SHA256 = hashlib.sha256(MODEL).hexdigest()
PROGRAM = f"""
import dataclasses
from hubbub import cli
from hubbub.engines.neural.known_models import CAMPPLUS, KNOWN_MODELS, known_model
pin = dataclasses.replace(CAMPPLUS, sha256={SHA256!r})
KNOWN_MODELS[0] = dataclasses.replace(known_model('builtin'), names=('campplus',), source=pin)
cli.main()
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        known = self.path == f"/{CAMPPLUS.repository}/resolve/{CAMPPLUS.revision}/{CAMPPLUS.file}"
        self.send_response(200 if known and self.server.mood != "refusing" else 403)
        for header in {"ETag": f'"{SHA256}"', "X-Repo-Commit": CAMPPLUS.revision, "Content-Length": len(MODEL)}.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        if CAMPPLUS.file not in self.path or self.server.mood == "refusing":
            return self.send_error(403)
        self.server.downloads += 1
        self.do_HEAD()
        self.wfile.write(MODEL[:1000])
        time.sleep(2 * (self.server.mood == "slow"))
        return self.wfile.write({"cut": b"", "wrong": MODEL[:999:-1]}.get(self.server.mood, MODEL[1000:]))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.mood, server.downloads = "well", 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
            "HUBBUB_CACHE": str(tmp_path / "cache"),
        }

        def enrol(gallery):
            line = [sys.executable, "-c", PROGRAM, "enroll", "John", demo.clip("john"), "--gallery", tmp_path / gallery]
            done = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=200)
            assert "Traceback" not in done.stderr
            return done, Gallery(tmp_path / gallery).engine if done.returncode == 0 else None

        server.enrol = enrol
        yield server
        server.shutdown()


def test_a_new_gallery_downloads_once_even_slowly(hub):
    hub.mood = "slow"
    assert [hub.enrol(name)[1] for name in ("a.db", "b.db")] == ["campplus", "campplus"]
    assert hub.downloads == 1


@pytest.mark.parametrize("reachable", [True, False])
def test_without_the_hub_it_takes_builtin_and_says_how_to_switch(hub, reachable):
    hub.mood = "refusing"
    if not reachable:
        hub.shutdown()
        hub.server_close()
    done, engine = hub.enrol("a.db")
    assert (engine, "hubbub engine campplus" in done.stderr) == ("builtin", True)


@pytest.mark.parametrize(("mood", "cause"), [("cut", "broke off"), ("wrong", "wrong checksum")])
def test_a_bad_download_is_an_error_and_leaves_nothing(hub, tmp_path, mood, cause):
    hub.mood = mood
    done, _ = hub.enrol("a.db")
    assert (done.returncode, cause in done.stderr, "Try again" in done.stderr) == (2, True, True), done.stderr
    assert not [*(tmp_path / "cache").iterdir(), *tmp_path.glob("a.db")]
    hub.mood = "well"
    assert hub.enrol("a.db")[1] == "campplus"
