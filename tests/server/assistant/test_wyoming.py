"""The proxy, as a Wyoming client sees it."""

import numpy as np
import pytest
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStop
from wyoming.info import Describe, Info

from helpers import RATE, run, voice
from hubbub import InputError
from hubbub.server.assistant.commands import Assistant
from hubbub.server.assistant.events import audio_events
from hubbub.server.assistant.proxy import Proxy
from hubbub.server.assistant.transcriber import Transcriber


def whole(samples):
    return f"{len(samples) / RATE:.2f} en"


@pytest.fixture
def client(gallery, transcriber, listen, connect):
    """Of a proxy in this process."""
    return connect(listen(Proxy(Assistant(gallery, Transcriber(transcriber.address))).serve))


def test_the_transcript_comes_back_with_the_speakers_name(household):
    with household() as server:
        transcripts = [server.client.say(samples) for samples in (voice("john"), voice("norman"), [])]
    assert Transcript.from_event(transcripts[0]).text == whole(voice("john"))
    assert [event.data["speaker"] for event in transcripts] == ["john", None, None]
    assert [event.data["context"]["speaker"] for event in transcripts] == ["john", None, None]
    assert [event.data["context"]["outcome"] for event in transcripts] == ["match", "unknown", "no_speech"]


def test_it_is_listed_under_its_own_name_with_the_transcribers_languages(client):
    client.send(Describe())
    info = Info.from_event(client.read())
    assert [program.name for program in info.asr] == ["hubbub"]
    assert info.asr[0].models[0].languages == ["en"]
    assert not info.asr[0].supports_transcript_streaming
    assert info.tts == []


def test_the_client_is_asked_to_find_the_end_of_speech_even_if_the_transcriber_can(client, transcriber):
    transcriber.ends_after = 2
    client.send(Describe())
    assert Info.from_event(client.read()).asr[0].requires_external_vad


def test_a_transcript_that_comes_before_the_stop_is_passed_on_at_once(client, transcriber):
    transcriber.ends_after = 2.5
    client.begin(voice("john"))
    assert client.read().data["speaker"] == "john"
    client.send(AudioChunk(RATE, 2, 1, bytes(640)), AudioStop())
    transcriber.ends_after = None
    assert client.say(voice("cori")).data["text"] == whole(voice("cori"))


def test_an_early_transcript_is_read_although_the_rest_of_the_audio_is_refused(transcriber, on_loop):
    async def transcribe():
        exchange = Transcriber(transcriber.address).transcribe(None)
        exchange.send(*audio_events(np.zeros(300 * RATE)))
        return await exchange.answer

    transcriber.ends_after = 1
    assert {on_loop(transcribe()).type for _ in range(5)} == {"transcript"}


def test_dropping_strangers_works_with_a_transcriber_that_finds_the_end(household, transcriber):
    transcriber.ends_after = 2
    with household("--drop-strangers", "--name-in-text") as server:
        assert server.client.say(voice("norman")).data["text"] == ""
        assert server.client.say(voice("john")).data["text"] == "[john] 2.05 en"


def test_the_false_accept_rate_reaches_the_assistant(household, webhook, gallery):
    with household("--false-accept", 0.2, "--webhook", webhook.url) as server:
        server.client.say(voice("john"))
    assert (
        webhook.posts[0]["threshold"] == gallery.identify(voice("john"), sample_rate=RATE, false_accept=0.2).threshold
    )


def test_a_transcriber_that_is_down_is_an_error_event(gallery, closed_port, listen, connect):
    client = connect(listen(Proxy(Assistant(gallery, Transcriber(f"tcp://127.0.0.1:{closed_port}"))).serve))
    client.send(Describe())
    assert "does not answer" in client.read().data["text"]
    assert "does not answer" in client.say(voice("john")).data["text"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"type": "audio-chunk", "payload_length": 99999999999}', "limit"),
        (b'{"type": "audio-chunk", "payload_length": "many"}', "Wyoming protocol"),
        (b'{"type": "audio-chunk", "data": {"rate": "fast"}, "payload_length": 1}\n0', "rate, width and channels"),
        (b'{"type": "ping", "data": [1]}', "Wyoming protocol"),
        (b"[]", "Wyoming protocol"),
        (b"{}", "Wyoming protocol"),
        (b"GET / HTTP/1.1", "Wyoming protocol"),
    ],
)
def test_a_bad_event_is_answered_with_its_cause(client, line, cause):
    client.stream.write(line + b"\n")
    client.stream.flush()
    assert cause in client.read().data["text"]


def test_a_fault_of_our_own_is_not_blamed_on_the_client(client, monkeypatch):
    monkeypatch.setattr(Assistant, "identify", lambda: None)
    assert "a fault of its own" in client.say(voice("john")).data["text"]


def test_off_loopback_only_listed_addresses_are_answered(gallery):
    assistant = Assistant(gallery, Transcriber("tcp://localhost:1"))
    peers = ["127.0.0.1", "::1", "192.0.2.7", "::ffff:192.0.2.7", "198.51.100.1"]
    assert list(filter(Proxy(assistant).admits, peers)) == peers[:2]
    assert list(filter(Proxy(assistant, ["192.0.2.0/24"]).admits, peers)) == peers[:4]


def test_a_transcriber_needs_a_scheme():
    with pytest.raises(InputError, match="tcp://HOST:PORT"):
        Transcriber("localhost:10300")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--drop-strangers"], "needs both"),
        (["--webhook", "http://localhost/hook"], "Add --wyoming"),
        (["--false-accept", "5"], "5"),
    ],
)
def test_options_that_cannot_work_are_refused_at_the_start(options, cause):
    assert cause in run("serve", "--port", 0, *options, status=2).stderr
