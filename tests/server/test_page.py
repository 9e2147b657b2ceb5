"""The web page, in Chromium, with a fake microphone that plays a stranger's voice."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import conversation, serving, voice, write
from hubbub import demo

CHROMIUM = os.environ.get("HUBBUB_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH, or HUBBUB_CHROMIUM")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    microphone = write(tmp_path_factory.mktemp("microphone") / "norman.wav", voice("norman", "enrol"))
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*flags, "--disable-quic"])


@pytest.fixture
def page(browser):
    with serving(command=("demo", "--serve")) as server, browser.new_context() as context:
        page, faults, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(server.link)
        page.server = server
        expect(page.locator("#speaker-list li")).to_have_count(3)
        yield page
        assert faults == []
        assert all(url.removeprefix("blob:").startswith((server.url, "data:")) for url in requests)


def test_listening_and_enrolling_by_microphone(page):
    page.get_by_role("button", name="Listen").click()
    expect(page.locator("#live-speaker")).to_have_text("unknown 1")
    page.get_by_label("Name to enrol").fill("Norman")
    page.get_by_role("button", name="Record").first.click()
    expect(page.locator("#speakers .status")).to_contain_text(re.compile(r"Norman has 1\d\.\d s of speech"))
    assert page.locator("#enrol-meter").evaluate("meter => meter.position") > 0.9
    expect(page.locator("#live-speaker")).to_have_text("Norman")


def test_dropping_renaming_and_removing_by_keyboard(page):
    name, data = "<img src=x onerror=alert(1)>", list(demo.clip("kristin").read_bytes())
    page.get_by_label("Name to enrol").fill(name)
    transfer = page.evaluate_handle(
        "data => { const t = new DataTransfer(); t.items.add(new File([Uint8Array.from(data)], 'k.ogg')); return t }",
        data,
    )
    page.dispatch_event("#speakers", "drop", {"dataTransfer": transfer})
    expect(page.locator("#speaker-list b").first).to_have_text(name)
    page.get_by_role("button", name=f"Rename {name}").focus()
    page.keyboard.press("Enter")
    page.keyboard.type("Kristin\n")
    page.get_by_role("button", name="Rename Kristin").focus()
    for key in ("Tab", "Enter", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#speakers .status")).to_have_text("Erased Kristin.")


def test_a_timeline_can_be_heard_and_a_voice_named(page, tmp_path):
    page.set_input_files(
        "#timeline-file", write(tmp_path / "call.wav", conversation("john", "norman", "cori", "norman")[0])
    )
    expect(page.locator("#turns button")).to_have_text(["John", "unknown 1", "Cori", "unknown 1"])
    page.locator("#turns button").nth(2).click()
    expect(page.locator("#timeline-audio")).to_have_js_property("paused", False)
    assert 7.5 < page.locator("#timeline-audio").evaluate("audio => audio.currentTime") < 12.5
    page.get_by_role("button", name="Name unknown 1").click()
    page.keyboard.type("Norman\n")
    expect(page.locator("#turns button")).to_have_text(["John", "Norman", "Cori", "Norman"])


def test_the_bench_and_the_noise_report_fit_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("#bench-speaker")).to_have_text("Cori")
    assert page.locator("#bench-confidence").evaluate("meter => meter.value") > 0.9
    page.locator("#bench-snr").press("Home")
    expect(page.locator("#bench-speaker")).to_have_text(re.compile("unknown|no speech"))
    expect(page.locator("#bench-audio")).to_have_js_property("readyState", 4)
    page.set_input_files("#noise-file", demo.NOISES["engine"])
    expect(page.locator("#noise-facts")).to_contain_text("Kurtosis")
    page.set_input_files("#live-file", {"name": "notes.wav", "mimeType": "audio/wav", "buffer": b"not audio"})
    expect(page.locator("#live .status")).to_contain_text("notes.wav: it is not audio")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_without_the_token_the_page_asks_for_it(page):
    assert "token" not in page.url
    other = page.context.new_page()
    other.goto(page.server.url)
    other.get_by_label("Token").fill(page.server.token)
    other.keyboard.press("Enter")
    expect(other.locator("#speaker-list li")).to_have_count(3)
