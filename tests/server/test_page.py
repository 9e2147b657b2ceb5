"""The page's speakers, answers and mishaps, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from helpers import conversation, voice, wav_bytes
from hubbub import demo

NOT_AUDIO = {"name": "notes.wav", "mimeType": "audio/wav", "buffer": b"not audio"}
DROP = """([card, name, data]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(data)], name));
  document.querySelector(card).dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def clip(name, which="new1"):
    return {"name": f"{name}.wav", "mimeType": "audio/wav", "buffer": wav_bytes(voice(name, which))}


def names(page):
    return page.locator("#speaker-list b")


def test_dropping_renaming_and_removing_by_keyboard(page):
    name = "<img src=x onerror=alert(1)>" + "x" * 100
    page.get_by_label("Name to enrol").fill(name)
    page.evaluate(DROP, ["#speakers", "k.ogg", list(demo.clip("kristin").read_bytes())])
    expect(names(page).first).to_have_text(name)
    expect(page.get_by_label("Name to enrol")).to_have_value("")
    assert page.button(f"Remove {name}").evaluate("button => button.getBoundingClientRect().right") < 360
    page.button(f"Rename {name}").press("Enter")
    page.keyboard.type("..\n")
    page.button("Rename ..").focus()
    for key in ("Tab", "Enter", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#speakers .status")).to_have_text("Erased ...")
    expect(names(page)).to_have_text(["cori", "john", "ljspeech"])


def test_typing_and_focus_survive_a_refresh_of_the_list(page, served):
    page.get_by_label("Name to enrol").fill("Half a na")
    page.button("Rename john").focus()
    served.gallery.rename("cori", "zoe")
    page.evaluate("window.onfocus()")
    expect(names(page)).to_have_text(["john", "ljspeech", "zoe"])
    expect(page.button("Rename john")).to_be_focused()
    served.gallery.rename("ljspeech", "a")
    page.evaluate("window.onfocus()")
    expect(names(page)).to_have_text(["a", "john", "zoe"])
    expect(page.button("Rename john")).to_be_focused()
    expect(page.get_by_label("Name to enrol")).to_have_value("Half a na")


def test_another_voice_is_added_only_if_the_user_insists_and_can_be_heard_and_removed(page, served):
    for answer, told in (("Cancel", "Nothing was added to cori"), ("Add it anyway", "cori has")):
        page.get_by_label("Name to enrol").fill("cori")
        page.set_input_files("#enrol-files", clip("norman", "enrol"))
        expect(page.get_by_role("dialog")).to_contain_text("someone other than cori")
        assert len(served.gallery.recordings("cori")) == 1
        page.button(answer).click()
        expect(page.locator("#speakers .status")).to_contain_text(told)
    first, added = served.gallery.recordings("cori")
    page.get_by_role("button", name="2 recordings").click()
    page.button(f"Hear recording {added.id} of cori").click()
    page.wait_for_function("() => document.querySelector('#sound').currentTime > 0")
    page.button(f"Remove recording {added.id} of cori").click()
    page.button("Erase").click()
    expect(page.locator(".recordings li")).to_have_count(1)
    expect(page.locator("#sound")).to_have_js_property("paused", True)
    assert served.gallery.recordings("cori") == [first]


def test_enrolling_several_voices_points_to_the_timeline(page):
    samples, _ = conversation("norman", "kristin", "norman", "kristin")
    page.get_by_label("Name to enrol").fill("Norman")
    page.set_input_files("#enrol-files", {"name": "two.wav", "mimeType": "audio/wav", "buffer": wav_bytes(samples)})
    expect(page.locator("#speakers .status")).to_contain_text("Open the recording as a timeline")
    expect(page.get_by_label("Name to enrol")).to_have_value("Norman")


def test_renaming_to_an_enrolled_name_offers_to_merge(page, served):
    served.gallery.enroll("Jon", demo.clip("john"))
    page.evaluate("window.onfocus()")
    page.button("Rename Jon").click()
    page.keyboard.type("John\n")
    page.button("Merge").click()
    expect(page.locator("#speakers .status")).to_have_text("Merged Jon into john.")
    assert len(served.gallery.recordings("john")) == 2


@pytest.mark.parametrize(("card", "route"), [("live", "identify"), ("noise", "noise"), ("timeline", "timelines")])
def test_a_newer_question_aborts_a_slow_earlier_one(page, card, route):
    expect(page.locator("#bench-answer .headline")).not_to_be_empty()
    page.route(f"**/v1/{route}?*", lambda route: None, times=1)
    with page.expect_request(f"**/v1/{route}?*") as slow:
        page.set_input_files(f"#{card}-file", clip("john"))
    with page.expect_event("requestfailed", lambda request: request == slow.value):
        page.set_input_files(f"#{card}-file", clip("cori"))
    expect(page.locator("#timeline-name" if card == "timeline" else f"#{card} .status")).to_have_text(
        re.compile(r"cori\.wav\.?$")
    )
    expect(page.locator(f"#{card}")).not_to_contain_text("john")


@pytest.mark.parametrize(
    ("card", "chooser", "answer"),
    [
        ("live", "#live-file", "Confidence"),
        ("bench", "#bench-clip-file", "s of speech"),
        ("noise", "#noise-file", "Kurtosis"),
        ("timeline", "#timeline-file", "Download"),
    ],
)
def test_a_file_that_is_not_audio_takes_the_last_answer_away(page, card, chooser, answer):
    page.set_input_files(chooser, clip("cori"))
    expect(page.locator(f"#{card}")).to_contain_text(answer, use_inner_text=True)
    page.set_input_files(chooser, NOT_AUDIO)
    expect(page.locator(f"#{card} .status")).to_contain_text("notes.wav: it is not audio")
    expect(page.locator(f"#{card}")).not_to_contain_text(answer, use_inner_text=True)


def test_a_miss_says_why_and_what_would_help_and_is_not_green(page, served):
    headline = page.locator("#live-answer .headline")
    page.set_input_files("#live-file", clip("john"))
    expect(headline).to_have_text("john")
    green = headline.evaluate("element => getComputedStyle(element).color")
    page.button("Remove john").click()
    page.button("Erase").click()
    expect(headline).to_have_text("Not recognised")
    expect(headline).not_to_have_css("color", green)
    result = served.gallery.identify(clip("john")["buffer"])
    expect(page.locator("#live-answer")).to_contain_text(result.reason, ignore_case=True)
    expect(page.locator("#live-answer")).to_contain_text(result.advice, ignore_case=True)
    expect(page.locator("#live-answer")).not_to_contain_text("Confidence")


def test_the_bench_offers_the_enrolled_and_follows_the_slider(page):
    expect(page.locator("#bench-clip option")).to_have_text(["cori", "john", "ljspeech", "A stranger (synthetic)"])
    page.locator("#bench-snr").press("End")
    page.select_option("#bench-clip", label="john")
    expect(page.locator("#bench-answer .headline")).to_have_text("john")
    page.locator("#bench-snr").press("Home")
    assert page.locator("#bench-answer .headline").inner_text() != "john"
    expect(page.locator("#bench-answer")).to_have_attribute("data-tone", "missed")
    expect(page.locator("#bench-audio")).to_have_js_property("readyState", 4)


def test_the_noise_card_leads_with_a_verdict_and_the_page_says_what_builtin_costs(page):
    expect(page.locator("#builtin")).to_contain_text("hubbub engine campplus", use_inner_text=True)
    with page.expect_response("**/v1/noise?*") as report:
        page.set_input_files("#noise-file", demo.NOISES["engine"])
    expect(page.locator("#noise-view > :first-child")).to_have_text(report.value.json()["verdict"])
    page.get_by_text("The room, the line").click()
    with page.expect_response("**/v1/noise?*") as report:
        page.get_by_label("By telephone").check()
    assert report.value.json()["telephone"]
    expect(page.locator("#noise-verdict")).to_have_text(report.value.json()["verdict"])


def test_a_missing_or_wrong_token_is_explained(page, served):
    assert "token" not in page.url
    other = page.context.new_page()
    other.goto(served.url)
    expect(other.locator("#unlock")).to_contain_text("This server needs its token", use_inner_text=True)
    other.keyboard.type("wröng €\n")
    expect(other.locator("#unlock .status")).to_contain_text("not this server's token")
    other.get_by_label("Token").fill(served.link)
    other.keyboard.press("Enter")
    expect(names(other)).to_have_count(3)


def test_a_stopped_and_a_restarted_server_are_explained(page, served):
    served.stop()
    page.set_input_files("#live-file", clip("john"))
    expect(page.locator("#live .status")).to_contain_text("Start hubbub serve again")
    expect(page.locator("#banner")).to_be_visible()
    served.start("another")
    expect(page.locator("#unlock")).to_contain_text("has restarted", use_inner_text=True)
    expect(page.locator("#banner")).to_be_hidden()
    page.set_input_files("#live-file", clip("john"))
    expect(page.locator("#live .status")).to_contain_text("Unlock the page")
    page.get_by_label("Token").fill("another")
    page.button("Unlock").click()
    expect(page.locator("#unlock")).to_be_hidden()
    page.set_input_files("#live-file", clip("john"))
    expect(page.locator("#live-answer .headline")).to_have_text("john")


def test_a_file_that_has_gone_is_not_blamed_on_the_server(page, tmp_path):
    (path := tmp_path / "john.wav").write_bytes(clip("john")["buffer"])
    page.set_input_files("#timeline-file", path)
    expect(page.locator("#timeline-view")).to_be_visible()
    path.unlink()
    page.button("Analyse again").click()
    expect(page.locator("#timeline .status")).to_contain_text("john.wav cannot be read")
