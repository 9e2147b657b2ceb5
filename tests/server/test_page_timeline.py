"""The page's timeline, in Chromium at 360 px."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from helpers import conversation, transcode, voice, write

SAMPLES, TURNS = conversation("john", "norman", "kristin", "norman")
SPEAKERS = ["john", "cori", "unknown 1", "unknown 2", "unknown 3"]
HAS_PLAYED = """(start) => {
  const { played } = document.querySelector("#timeline-audio");
  return [...Array(played.length).keys()].some((i) => played.start(i) < start + 0.05 && played.end(i) > start + 0.2);
}"""
COUNT_CHANGES = """async () => {
  let changes = 0;
  const options = { subtree: true, childList: true, attributes: true, characterData: true };
  const observer = new MutationObserver((records) => { changes += records.length });
  observer.observe(document.querySelector("#timeline"), options);
  for (let frame = 0; frame < 60; frame++) await new Promise(requestAnimationFrame);
  return changes / 60;
}"""


def played_time(page):
    return page.locator("#timeline-audio").evaluate("audio => audio.currentTime")


def expect_playing_from(page, start):
    page.wait_for_function(HAS_PLAYED, arg=start)


def uploads(page):
    return [request for request in page.requests if re.match(r"POST .*/v1/timelines\?", request)]


@pytest.fixture
def meeting(page, tmp_path):
    """In AC-3, which Chromium cannot play."""
    page.set_input_files("#timeline-file", transcode(tmp_path / "call.ac3", SAMPLES, "ac3"))
    expect(page.locator("#voices b")).to_have_text(["john", "unknown 1", "unknown 2"])
    return page


@pytest.fixture
def hour(page, tmp_path):
    """An hour that the server holds and plays, but whose 700 turns are made up. Every third runs into the next."""
    turns = [
        {"start": 5.1 * n, "end": 5.1 * n + (4, 0.4, 6)[n % 3], "speaker": SPEAKERS[n % 5], "enrolled": n % 5 < 2}
        for n in range(700)
    ]
    answer = {
        "seconds": 3600,
        "turns": turns,
        "talk_time": dict.fromkeys(SPEAKERS, 480),
        "voices": SPEAKERS,
        "passages": [turn | {"text": f"Remark number {n} about the café"} for n, turn in enumerate(turns)],
        "levels": np.random.default_rng(0).random(36_000).round(3).tolist(),
    }
    page.route(re.compile(r"/v1/timelines/[^/]+\?points"), lambda route: route.fulfill(json=answer))
    page.set_input_files("#timeline-file", write(tmp_path / "hour.flac", np.zeros(3600 * 2000, np.int16), 2000))
    expect(page.locator("#turns li")).to_have_count(700)
    return page


def test_voices_are_heard_and_named_with_no_second_upload_and_no_reset(meeting, served):
    page = meeting
    page.button("Hear unknown 2").click()
    page.wait_for_function("() => document.querySelector('#sound').currentTime > 0")
    page.locator("#turns button").filter(has_text="unknown 1").first.click()
    expect_playing_from(page, TURNS[1][0] + 1)
    expect(page.locator("#sound")).to_have_js_property("paused", True)
    page.locator("#timeline-audio").evaluate("audio => audio.pause()")
    before = played_time(page)
    page.button("Name unknown 1").click()
    page.keyboard.type("Norman\n")
    expect(page.locator("#voices b")).to_have_text(["john", "Norman", "unknown 2"])
    page.button("Name unknown 2").click()
    page.keyboard.type("Kristin\n")
    expect(page.locator("#speaker-list > li")).to_have_count(5)
    expect(page.locator("#voices")).not_to_contain_text("saving")
    expect(page.locator(".lane")).to_have_text(["john", "Norman", "Kristin"])
    assert served.gallery.identify(voice("kristin", "new2"), sample_rate=16_000, closed_set=True).speaker == "Kristin"
    assert played_time(page) == before
    assert len(uploads(page)) == 1


def test_renamed_and_erased_people_change_at_once_and_labels_stay(meeting):
    meeting.button("Rename john").click()
    meeting.keyboard.type("Johnny\n")
    expect(meeting.locator("#turns b").first).to_have_text("Johnny")
    meeting.button("Remove Johnny").click()
    meeting.button("Erase").click()
    expect(meeting.locator("#voices b")).to_have_text(["unknown 3", "unknown 1", "unknown 2"])


def test_giving_a_voice_another_persons_name_asks_first(meeting, served):
    meeting.button("Name unknown 1").click()
    meeting.keyboard.type("cori\n")
    expect(meeting.get_by_role("dialog")).to_contain_text("someone other than cori")
    meeting.button("Cancel").click()
    expect(meeting.locator("#voices b")).to_have_text(["john", "unknown 1", "unknown 2"])
    assert len(served.gallery.recordings("cori")) == 1


def test_a_transcript_is_shown_and_every_format_downloaded(meeting):
    words = b"1\n00:00:00,500 --> 00:00:02,000\nIs 1 < 2 & true?\n"
    meeting.set_input_files("#timeline-transcript", {"name": "call.srt", "mimeType": "text/plain", "buffer": words})
    expect(meeting.locator("#turns .words")).to_have_text(["Is 1 < 2 & true?"])
    formats = meeting.locator("#timeline-format option").count()
    assert formats >= 9
    for index in range(formats):
        meeting.select_option("#timeline-format", index=index)
        with meeting.expect_download() as download:
            meeting.button("Download").click()
        assert download.value.suggested_filename.startswith("call.")
        assert "john" in download.value.path().read_text()


def test_progress_is_shown_and_cancel_stops_the_server(page, served, monkeypatch, wait_until, tmp_path):
    stopped = []

    def endless(_, on_progress, **options):
        try:
            while True:
                on_progress(5, 10)
                time.sleep(0.01)
        finally:
            stopped.append(True)

    monkeypatch.setattr(served.gallery, "timeline", endless)
    page.set_input_files("#timeline-file", write(tmp_path / "call.wav", SAMPLES[:160_000]))
    expect(page.locator("#timeline-step")).to_have_text("Analysing call.wav: 50 %")
    page.button("Cancel").click()
    expect(page.locator("#timeline .status")).to_have_text("Cancelled.")
    wait_until(lambda: stopped and not served.app.state.timelines._held)


@pytest.mark.parametrize("how", ["close", "leave"])
def test_the_server_drops_what_the_page_lets_go_of(meeting, served, wait_until, how):
    assert len(served.app.state.timelines._held) == 1
    meeting.button("Close").click() if how == "close" else meeting.goto(f"{served.url}/healthz")
    wait_until(lambda: not served.app.state.timelines._held)


def test_a_recording_that_the_server_has_lost_can_be_analysed_again(meeting, served):
    served.stop()
    served.start()
    meeting.button("Download").click()
    expect(meeting.locator("#timeline .status")).to_contain_text("no longer holds this recording")
    meeting.button("Analyse again").click()
    expect(meeting.locator("#voices b")).to_have_text(["john", "unknown 1", "unknown 2"])
    assert len(uploads(meeting)) == 2


def test_any_of_700_turns_is_found_and_played_on_a_phone(hour):
    find, rows = hour.get_by_label("Find words"), hour.locator("#turns button")
    find.press_sequentially("CAFE 613")
    expect(rows).to_have_count(1)
    assert rows.bounding_box()["height"] >= 40
    rows.click()
    expect_playing_from(hour, 5.1 * 613)
    find.fill("17:00")
    rows.nth(1).click()
    expect_playing_from(hour, 5.1 * 201)
    find.fill("")
    hour.get_by_label("Whose turns").select_option(label="cori")
    expect(rows).to_have_count(140)
    rows.last.click()
    expect_playing_from(hour, 5.1 * 696)


def test_the_chart_and_the_list_follow_the_playhead_and_little_is_redrawn(hour):
    overview = hour.locator("#overview")
    overview.click(position={"x": overview.bounding_box()["width"] / 2, "y": 20})
    assert played_time(hour) == pytest.approx(1800, abs=15)
    expect(hour.locator("#chart-axis")).to_contain_text("30:00")
    hour.locator(".lane").nth(4).locator("i").nth(70).click()
    expect_playing_from(hour, 5.1 * 354)
    assert hour.evaluate(COUNT_CHANGES) < 5
    hour.locator("#turns").scroll_into_view_if_needed()
    expect(hour.locator("#turns [aria-current]").last).to_be_in_viewport()


def test_zoom_goes_from_the_whole_hour_to_a_short_remark_and_shows_overlap(hour):
    third, fourth = (hour.locator(".lane").nth(lane).locator("i").first.bounding_box() for lane in (2, 3))
    assert third["x"] + third["width"] > fourth["x"]
    assert third["y"] < fourth["y"]
    hour.button("Show all of it").click()
    expect(hour.locator("#chart-axis time")).to_have_text(["0:00", "15:00", "30:00", "45:00"])
    for _ in range(10):
        hour.button("Zoom in").click()
    assert hour.locator(".lane").nth(1).locator("i").first.bounding_box()["width"] > 24
