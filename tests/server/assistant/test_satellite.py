"""Enrolling through a satellite and reviewing its misses, over HTTP."""

import asyncio

import httpx
import numpy as np
import pytest
from wyoming.audio import AudioStop

from helpers import RATE, heard, voice
from hubbub import Recording
from hubbub.results import Outcome, Result
from hubbub.server.assistant import satellite as satellite_module
from hubbub.server.assistant.satellite import MOST_ENROLLED, MOST_MISSES, Satellite

MISS = Result("", Outcome.UNKNOWN)


def enrolled(server):
    return {speaker["speaker"] for speaker in server.api.get("speakers").json()["speakers"]}


def held(server):
    return server.api.get("assistant").json()


def ids(utterances):
    return [utterance["id"] for utterance in utterances]


def test_a_person_enrols_by_speaking_and_nothing_runs_or_is_saved_meanwhile(household, transcriber, webhook):
    with household("--webhook", webhook.url) as server:
        server.api.post("assistant/enrolment", params={"speaker": "Norman"})
        spoken = [*np.array_split(voice("norman", "enrol"), 3), np.zeros(RATE)]
        assert {server.client.say(samples).data["text"] for samples in spoken} == {""}
        assert transcriber.heard == []
        assert webhook.posts == []
        assert "Norman" not in enrolled(server)
        enrolment = held(server)["enrolment"]
        assert enrolment["unusable"] == 1

        saved = server.api.post("assistant/save", params={"speaker": "Norman"}, json=ids(enrolment["utterances"]))
        assert len(saved.json()["clips"]) == 3
        assert held(server)["enrolment"] is None
        assert server.client.say(voice("norman")).data["speaker"] == "Norman"


@pytest.mark.parametrize("intruder", ["john", "kristin"], ids=["enrolled", "a stranger"])
def test_someone_elses_utterance_is_saved_only_by_force(household, intruder):
    with household() as server:
        server.api.post("assistant/enrolment", params={"speaker": "Norman"})
        for samples in (*np.array_split(voice("norman", "enrol"), 3), voice(intruder)):
            server.client.say(samples)
        chosen = ids(held(server)["enrolment"]["utterances"])
        assert server.api.post("assistant/save", params={"speaker": "Norman"}, json=chosen).status_code == 409
        assert "Norman" not in enrolled(server)
        server.api.post("assistant/save", params={"speaker": "Norman", "force": True}, json=chosen)
        assert "Norman" in enrolled(server)


def test_cancelling_forgets_all_and_runs_no_utterance_that_had_begun(household):
    with household() as server:
        server.api.post("assistant/enrolment", params={"speaker": "Norman"})
        assert server.api.post("assistant/enrolment", params={"speaker": "Ana"}).status_code == 422
        server.client.say(voice("norman"))
        chosen = ids(held(server)["enrolment"]["utterances"])
        server.client.begin(voice("norman", "new2"))
        server.client.ping()
        server.api.delete("assistant/enrolment")
        server.client.send(AudioStop())
        assert server.client.read().data["text"] == ""
        assert server.api.post("assistant/save", params={"speaker": "Norman"}, json=chosen).status_code == 404
        assert server.client.say(voice("john")).data["text"] != ""


def test_misses_are_held_only_for_an_owner_who_opts_in(household):
    with household() as server:
        server.client.say(voice("norman"))
        assert held(server)["misses"] == []
        server.api.put("assistant/misses", params={"keep": True})
        for samples in (voice("john"), voice("norman"), [], voice("kristin")):
            server.client.say(samples)
        norman, kristin = ids(held(server)["misses"])
        assert Recording(server.api.get(f"assistant/utterances/{norman}").content).read() == pytest.approx(
            voice("norman"), abs=1e-4
        )
        assert httpx.get(f"{server.url}/v1/assistant/utterances/{norman}").status_code == 401

        server.api.post("assistant/save", params={"speaker": "Norman"}, json=[norman])
        assert "Norman" in enrolled(server)
        assert ids(held(server)["misses"]) == [kristin]
        server.api.put("assistant/misses", params={"keep": False})
        assert server.api.get(f"assistant/utterances/{kristin}").status_code == 404


def test_an_enrolment_stops_listening_and_is_then_forgotten(on_loop, monkeypatch):
    monkeypatch.setattr(satellite_module, "LISTENING_SECONDS", 0)
    monkeypatch.setattr(satellite_module, "DECIDING_SECONDS", 0.01)

    async def scene():
        satellite = Satellite()
        satellite.start_enrolment("Ana")
        assert satellite.enrolment
        assert satellite.listening() is None
        await asyncio.sleep(0.05)
        assert satellite.enrolment is None

    on_loop(scene())


def test_only_a_few_utterances_are_held_and_misses_expire(on_loop, monkeypatch):
    monkeypatch.setattr(satellite_module, "MISS_SECONDS", 0.01)

    async def scene():
        satellite = Satellite()
        satellite.keep_misses(True)
        satellite.start_enrolment("Ana")
        for _ in range(MOST_ENROLLED):
            satellite.hold_for(satellite.listening(), heard(np.zeros(RATE)), MISS)
            satellite.hold_if_missed(heard(np.zeros(RATE)), MISS)
        assert satellite.listening() is None
        assert len(satellite.misses) == MOST_MISSES
        await asyncio.sleep(0.05)
        assert satellite.misses == {}

    on_loop(scene())
