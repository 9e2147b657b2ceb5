"""The page's main paths in Firefox, driven through Marionette."""

import base64
import shutil

import pytest
from marionette_driver import By, Keys
from marionette_driver.marionette import Marionette

from helpers import conversation, transcode, voice, wav_bytes
from hubbub import demo

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs firefox on the PATH")

# Firefox's own fake microphone gives only a tone.
MICROPHONE = """
const bytes = Uint8Array.from(atob(arguments[0]), (letter) => letter.charCodeAt(0));
navigator.mediaDevices.getUserMedia = async () => {
  const context = new AudioContext(), output = context.createMediaStreamDestination();
  const buffer = await context.decodeAudioData(bytes.buffer);
  const source = new AudioBufferSourceNode(context, { buffer, loop: true });
  source.connect(output);
  source.start();
  window.track = output.stream.getTracks()[0];
  return output.stream;
};
"""


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory, downloads):
    prefs = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "media.cubeb.force_mock_context": True,  # with no sound card, an AudioContext would never start
    }
    workspace = str(tmp_path_factory.mktemp("firefox"))
    driver = Marionette(bin=FIREFOX, port=0, headless=True, prefs=prefs, workspace=workspace, gecko_log=workspace)
    driver.start_session()
    yield driver
    driver.cleanup()


class Tab:
    def __init__(self, driver, wait_until):
        self._driver, self._wait_until = driver, wait_until

    def run(self, script, *arguments):
        return self._driver.execute_script(script, arguments, sandbox=None)

    def wait(self, expression):
        self._wait_until(lambda: self.run(f"return Boolean({expression})"))

    def expect(self, selector, text):
        self._wait_until(lambda: text in self.run(f"return document.querySelector({selector!r})?.innerText ?? ''"))

    def click(self, selector):
        self._driver.find_element(By.CSS_SELECTOR, selector).click()

    def type(self, selector, text):
        """Into a file input, the text is a path."""
        self._driver.find_element(By.CSS_SELECTOR, selector).send_keys(str(text))


@pytest.fixture
def tab(firefox, served, wait_until):
    firefox.navigate(served.link)
    tab = Tab(firefox, wait_until)
    tab.run(
        "window.faults = []; onerror = onunhandledrejection = (fault) => faults.push(String(fault.reason ?? fault))"
    )
    tab.expect("#speaker-list", "ljspeech")
    yield tab
    assert tab.run("return faults") == []
    firefox.navigate("about:blank")


def test_files_are_enrolled_identified_mixed_and_measured(tab):
    tab.expect("#bench-answer", "s of speech")
    tab.type("#enrol-name", "Kristin")
    tab.type("#enrol-files", demo.FOLDER / "kristin/enrol.ogg")
    tab.expect("#speakers .status", "Kristin has")
    tab.type("#live-file", demo.clip("kristin"))
    tab.expect("#live-answer .headline", "Kristin")
    tab.type("#noise-file", demo.NOISES["engine"])
    tab.expect("#noise-facts", "Kurtosis")


def test_a_timeline_is_played_named_and_downloaded(tab, tmp_path, downloads, wait_until):
    samples, turns = conversation("john", "norman", "cori")
    tab.type("#timeline-file", transcode(tmp_path / "call.ac3", samples, "ac3"))
    tab.expect("#voices", "unknown 1")
    tab.click("#turns li:last-child button")
    tab.wait(f"document.querySelector('#timeline-audio').currentTime > {turns[2][0] + 1}")
    tab.click("[aria-label='Name unknown 1']")
    tab.type("#ask-text", "Norman" + Keys.ENTER)
    tab.expect("#timeline .status", "Norman has")
    tab.click("#timeline-download")
    wait_until(lambda: (downloads / "call.txt").exists() and "Norman" in (downloads / "call.txt").read_text())


def test_the_microphone_names_a_speaker_and_is_released(tab):
    tab.run(MICROPHONE, base64.b64encode(wav_bytes(voice("john", "enrol"))).decode())
    tab.click("#live-toggle")
    tab.expect("#live-answer .headline", "john")
    tab.click("#live-toggle")
    assert tab.run("return track.readyState") == "ended"
