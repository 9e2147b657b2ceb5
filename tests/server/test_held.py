"""Timelines that the server holds for the page."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from helpers import RATE, conversation, transcode, voice, wav_bytes
from hubbub import Recording
from hubbub.server import held
from hubbub.server.routes import timelines

SAMPLES, TURNS = conversation("john", "norman", "kristin", "norman")
JOHN = wav_bytes(voice("john"))


def hold(api, audio=JOHN, **options):
    return (
        "/v1/timelines/" + api.post("/v1/timelines", files={"file": ("call.wav", audio)}, params=options).json()["id"]
    )


def held_at(served, path):
    return served.app.state.timelines._held[path.rpartition("/")[2]][0]


def test_names_follow_the_gallery_with_one_analysis_and_labels_stay(served, api, monkeypatch):
    path = hold(api, wav_bytes(SAMPLES))
    assert api.get(path).json()["voices"] == ["john", "unknown 1", "unknown 2"]
    monkeypatch.setattr(served.gallery, "timeline", lambda *_, **__: pytest.fail("It was analysed again"))
    assert api.post(f"{path}/enroll", data={"voice": "unknown 1", "speaker": "Norman"}).status_code == 200
    assert api.get(path).json()["voices"] == ["john", "Norman", "unknown 2"]
    assert api.post(f"{path}/enroll", data={"voice": "unknown 1", "speaker": "Other"}).status_code == 422
    api.patch("/v1/speakers/Norman", json={"name": "N"})
    api.delete("/v1/speakers/john")
    assert api.get(path).json()["voices"] == ["unknown 3", "N", "unknown 2"]
    excerpt = api.get(f"{path}/excerpt", params={"voice": "unknown 2"}).content
    served.gallery.enroll("Kristin", Recording(wav_bytes(voice("kristin", "enrol"))))
    assert served.gallery.identify(excerpt, closed_set=True).speaker == "Kristin"


def test_a_voice_with_a_channel_of_its_own_is_heard_from_that_channel(api):
    agent, caller = voice("john", "enrol")[: 10 * RATE], voice("kristin", "enrol")[: 10 * RATE]
    call = np.stack([np.pad(agent, (0, 6 * RATE)), np.pad(caller, (6 * RATE, 0))], 1)
    excerpt = api.get(f"{hold(api, wav_bytes(call))}/excerpt", params={"voice": "unknown 1"}).content
    assert np.isin(Recording(excerpt).read(), caller).mean() > 0.99


def test_every_format_is_exported_with_the_transcript(api):
    path = hold(api)
    words = b"WEBVTT\n\n00:00.500 --> 00:02.000\nGood morning\n"
    assert api.post(f"{path}/transcript", files={"file": words}).status_code == 204
    assert api.post(f"{path}/transcript", files={"file": JOHN}).status_code == 422
    assert "Good morning" in api.get(f"{path}/export?format=text").text
    for each in api.get("/v1/server").json()["formats"]:
        assert "john" in api.get(f"{path}/export", params={"format": each["name"]}).text
    assert api.get(f"{path}/export?format=doc").status_code == 422


def test_a_player_gets_any_part_of_any_format_with_the_token_in_the_address(served, api, tmp_path):
    original = transcode(tmp_path / "call.ac3", np.tile(SAMPLES, 3), "ac3")
    address = f"{served.url}{hold(api, original.read_bytes())}/audio"
    assert httpx.get(address).status_code == 401
    data = b""
    while (part := httpx.get(f"{address}?token={served.token}", headers={"Range": f"bytes={len(data)}-"})).is_success:
        data += part.content
    assert part.status_code == 416
    assert len(data) > 1 << 20
    assert np.abs(Recording(data).read() - Recording(original).read().clip(-1, 1)).max() < 1e-4
    assert api.get(address, headers={"Range": "bytes=8-11"}).content == b"WAVE"


def test_letting_go_stops_the_analysis_and_drops_the_audio(served, api, monkeypatch):
    begun = threading.Event()

    def endless(_, on_progress, **options):
        while True:
            on_progress(2, 4)
            begun.set()
            time.sleep(0.01)

    monkeypatch.setattr(served.gallery, "timeline", endless)
    path = hold(api)
    timeline = held_at(served, path)
    with ThreadPoolExecutor(1) as pool:
        analysis = pool.submit(api.get, path)
        begun.wait(60)
        progress = api.get(f"{path}/progress").json()
        assert api.delete(path).status_code == 204
    assert progress["seconds_done"] == 2
    assert analysis.result().status_code == 410
    assert timeline.upload.closed
    assert timeline.wav.closed


def test_the_one_unused_for_longest_makes_room(api):
    paths = [hold(api) for _ in range(held.MOST_HELD)]
    api.get(f"{paths[0]}/progress")
    hold(api)
    assert api.get(f"{paths[0]}/progress").status_code == 200
    assert api.get(f"{paths[1]}/progress").status_code == 410


def test_an_unused_one_expires_by_itself(served, api, monkeypatch, wait_until):
    path = hold(api)
    timeline = held_at(served, path)
    monkeypatch.setattr(held, "IDLE_SECONDS", 0.1)
    api.get(f"{path}/progress")
    wait_until(lambda: timeline.upload.closed)
    assert "Analyse it again" in api.get(path).json()["detail"]


@pytest.mark.parametrize(
    ("audio", "cause"), [(b"notes", "not audio"), (JOHN, "Use hubbub timeline")], ids=["text", "long"]
)
def test_what_cannot_be_held_is_refused(api, monkeypatch, audio, cause):
    monkeypatch.setattr(timelines, "MOST_HOURS", 1 / 3600)
    assert cause in api.post("/v1/timelines", files={"file": audio}).json()["detail"]
