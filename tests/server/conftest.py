"""A server that tests can look into and restart, and a browser with a fake microphone."""

import os
import shutil
import threading
import time

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from helpers import voice, write
from hubbub.server import running
from hubbub.server.app import create_app

CHROMIUM = os.environ.get("HUBBUB_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
PATIENCE = 60
# Notes every microphone track that the page is given.
WATCH_TRACKS = """
window.tracks = [];
const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  const stream = await (window.fakeMicrophone ?? getUserMedia)(wanted, getUserMedia);
  tracks.push(...stream.getTracks());
  return stream;
};
"""

expect.set_options(timeout=1000 * PATIENCE)


def _wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def wait_until():
    return _wait_until


class ThreadServer:
    """The app on a real port, in this process. It keeps its port when it is started again."""

    def __init__(self, gallery):
        self.gallery, self.port = gallery, 0

    def start(self, token="secret", **options):
        listening = running.bind("127.0.0.1", self.port)
        self.port, self.token = listening.getsockname()[1], token
        self.url = f"http://127.0.0.1:{self.port}"
        self.link = f"{self.url}/?token={token}"
        self.app = create_app(self.gallery, token, **options)
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, timeout_graceful_shutdown=3))
        self._thread = threading.Thread(target=self._server.run, args=[[listening]], daemon=True)
        self._thread.start()
        _wait_until(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def client(self):
        return httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {self.token}"}, timeout=PATIENCE)


@pytest.fixture
def served(gallery, caplog):
    """Serves cori, john and ljspeech."""
    server = ThreadServer(gallery)
    server.start()
    yield server
    server.stop()
    assert [record.exc_info for record in caplog.get_records("call") if record.exc_info] == []


@pytest.fixture
def api(served):
    with served.client() as client:
        yield client


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium, whose microphone hears norman. It lasts one module, as Playwright occupies the thread's event loop."""
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH, or HUBBUB_CHROMIUM")
    microphone = write(tmp_path_factory.mktemp("microphone") / "norman.wav", voice("norman", "enrol"))
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser, served):
    """The page, on a phone. Whatever a test does, it throws no error, fits the screen and asks no other server."""
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        context.add_init_script(WATCH_TRACKS)
        page, faults = context.new_page(), []
        page.requests = []
        page.button = lambda name: page.get_by_role("button", name=name, exact=True)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: page.requests.append(f"{request.method} {request.url}"))
        page.goto(served.link)
        expect(page.locator("#speaker-list > li")).to_have_count(3)
        yield page
        assert faults == []
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        assert [request for request in page.requests if served.url not in request] == []
