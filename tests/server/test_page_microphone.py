"""The page's microphone, in Chromium. The fake one hears norman, who is not enrolled."""

import re

import pytest
from playwright.sync_api import expect

from hubbub import demo

SILENT = "async () => new AudioContext().createMediaStreamDestination().stream"


def fake_microphone(page, function):
    page.evaluate(f"() => {{ window.fakeMicrophone = {function} }}")


def expect_released(page, opened=1):
    page.wait_for_function(f"() => tracks.length === {opened} && tracks.every((t) => t.readyState === 'ended')")


def listen(page):
    page.button("Listen").click()
    expect(page.locator("#live-answer .headline")).to_have_text("unknown 1")


def record(page, name):
    page.get_by_label("Name to enrol").fill(name)
    page.button("Record").click()
    page.wait_for_function("() => document.querySelector('#enrol-meter').value > 2")


def test_a_recording_is_saved_when_the_user_says_so_and_is_then_named_live(page, served):
    listen(page)
    expect(page.locator("#live-answer")).to_have_attribute("data-tone", "missed")
    record(page, "Norman")
    expect(page.button("Save as Norman")).to_be_visible()
    assert len(served.gallery.speakers()) == 3
    page.button("Save as Norman").click()
    expect(page.locator("#speakers .status")).to_contain_text(re.compile(r"Norman has 1\d\.\d s of speech"))
    expect(page.locator("#live-answer .headline")).to_have_text("Norman")
    page.button("Stop").click()
    expect(page.locator("#live-answer .headline")).to_be_empty()
    expect_released(page, 2)


def test_a_cancelled_recording_saves_nothing(page):
    record(page, "Norman")
    page.button("Cancel").click()
    expect(page.locator("#speakers .status")).to_contain_text("Nothing was saved")
    expect_released(page)
    assert [request for request in page.requests if re.match("POST .*/v1/speakers", request)] == []


def test_a_file_ends_the_listening_and_stands_alone(page):
    listen(page)
    page.set_input_files("#live-file", demo.clip("john"))
    expect(page.locator("#live-answer .headline")).to_have_text("john")
    expect(page.locator("#live")).not_to_contain_text("unknown 1")
    expect_released(page)


def test_when_the_server_stops_the_microphone_is_released_and_the_recording_kept(page, served):
    page.button("Listen").click()
    record(page, "Norman")
    served.stop()
    expect(page.locator("#live .status")).to_contain_text("Start hubbub serve again")
    expect_released(page, 2)
    for _ in range(2):
        page.button("Listen").click()
        expect(page.locator("#live .status")).to_contain_text("Start hubbub serve again")
    expect_released(page, 2)
    served.start()
    page.button("Save as Norman").click()
    expect(page.locator("#speakers .status")).to_contain_text("Norman has")


def test_a_microphone_that_opens_after_stop_is_released(page):
    fake_microphone(page, "(wanted, real) => new Promise((resolve) => { window.allow = () => resolve(real(wanted)) })")
    page.button("Listen").click()
    page.wait_for_function("() => window.allow")
    page.button("Stop").click()
    page.evaluate("allow()")
    expect_released(page)


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        ("AudioWorklet.prototype.addModule = () => Promise.reject(new Error('Failed to load'))", "try again"),
        ("const Real = WebSocket; WebSocket = function (url) { return new Real(url + 'x') }", "try again"),
        ("setInterval(() => tracks[0]?.dispatchEvent(new Event('ended')), 500)", "Plug it in again"),
    ],
    ids=["worklet", "socket", "unplugged"],
)
def test_every_failure_releases_the_microphone(page, mishap, words):
    page.evaluate(f"() => {{ {mishap} }}")
    page.button("Listen").click()
    expect(page.locator("#live .status")).to_contain_text(words)
    expect(page.button("Listen")).to_be_visible()
    expect_released(page)


@pytest.mark.parametrize(("error", "words"), [("NotAllowedError", "Allow it"), ("NotFoundError", "Plug one in")])
def test_a_refused_or_missing_microphone_is_explained(page, error, words):
    fake_microphone(page, f"() => Promise.reject(new DOMException('', '{error}'))")
    page.get_by_label("Name to enrol").fill("Norman")
    page.button("Record").click()
    expect(page.locator("#speakers .status")).to_contain_text(words)
    expect(page.get_by_label("Name to enrol")).to_have_value("Norman")


def test_a_silent_microphone_is_explained(page):
    fake_microphone(page, SILENT)
    page.button("Listen").click()
    page.get_by_label("Name to enrol").fill("Norman")
    page.button("Record").click()
    expect(page.locator("#speakers .status")).to_contain_text("microphone is silent")
    expect(page.locator("#live .status")).to_contain_text("microphone is silent")
    page.button("Stop").click()
    expect_released(page, 2)
