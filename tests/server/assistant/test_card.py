"""The voice assistant's card, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from helpers import voice

NORMAN = np.array_split(voice("norman", "enrol"), 3)


@pytest.fixture
def server(household):
    with household() as started:
        yield started


@pytest.fixture
def card(browser, server):
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(60_000)
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.goto(server.link)
        yield page.locator("#satellite")
        assert faults == []


def start(card, name):
    card.get_by_label("Who will speak to it?").fill(name)
    card.get_by_role("button", name="Enrol by satellite").click()
    expect(card).to_contain_text("No satellite runs commands")


def test_enrolling_asks_about_another_voice_and_saves_once_it_is_discarded(card, server):
    start(card, "<i>Norman</i>")
    for samples in (*NORMAN, voice("john")):
        server.client.say(samples)
    johns = card.get_by_role("listitem").filter(has_text="sounds like john")
    expect(johns).to_be_visible()
    assert card.page.evaluate("document.documentElement.scrollWidth") <= 360

    card.get_by_role("button", name="Save as <i>Norman</i>").click()
    card.page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    expect(card.get_by_role("status")).to_contain_text("Nothing was added")
    johns.get_by_role("button", name="Discard").click()
    expect(card.get_by_role("listitem")).to_have_count(3)
    card.get_by_role("button", name="Save as").click()
    expect(card.get_by_role("status")).to_contain_text("<i>Norman</i> has")
    expect(card.get_by_label("Who will speak to it?")).to_have_value("")
    assert server.client.say(voice("norman")).data["speaker"] == "<i>Norman</i>"


def test_an_enrolment_survives_a_reload_and_can_be_cancelled(card, server):
    start(card, "Norman")
    server.client.say(NORMAN[0])
    card.page.reload()
    expect(card.get_by_role("listitem")).to_have_count(1)
    card.get_by_role("button", name="Cancel").click()
    expect(card.get_by_role("status")).to_contain_text("Nothing was saved")
    assert len(server.api.get("speakers").json()["speakers"]) == 3

    start(card, "Norman")
    server.api.delete("assistant/enrolment")
    expect(card.get_by_role("status")).to_contain_text("has ended")


def test_a_miss_is_heard_and_added_to_a_speaker(card, server):
    card.get_by_label("Keep recent misses").check()
    expect(card).to_contain_text("No misses are held")
    server.client.say(voice("norman", "enrol"))
    card.get_by_role("button", name="Hear").click()
    card.page.wait_for_function("() => document.getElementById('sound').currentTime > 0")
    card.get_by_role("button", name="Add").click()
    card.page.get_by_role("dialog").get_by_label("Whose voice is it?").fill("Norman")
    card.page.keyboard.press("Enter")
    expect(card.get_by_role("status")).to_contain_text("Norman has")
    expect(card.get_by_role("listitem")).to_have_count(0)
