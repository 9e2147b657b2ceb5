"""Who spoke reaches the webhook before the transcript reaches the client."""

import json

import numpy as np
import pytest

from helpers import RATE, voice
from hubbub import GalleryError, InputError, Recording
from hubbub.results import Outcome, Result
from hubbub.server.assistant.commands import Assistant
from hubbub.server.assistant.proxy import Proxy
from hubbub.server.assistant.transcriber import Transcriber
from hubbub.server.assistant.webhook import Webhook

RESULT = Result("the utterance", Outcome.MATCH, "Zoë")


@pytest.fixture
def client(gallery, transcriber, webhook, listen, connect):
    return connect(listen(Proxy(Assistant(gallery, Transcriber(transcriber.address), Webhook(webhook.url))).serve))


@pytest.mark.parametrize("options", [[], ["--drop-strangers"]])
def test_every_utterance_is_posted_before_its_transcript(household, webhook, gallery, options):
    latest = []
    with household("--webhook", webhook.url, *options) as server:
        for samples in (voice("john"), voice("norman"), np.zeros(RATE), []):
            server.client.say(samples)
            latest.append(webhook.posts.pop())
    assert [post["speaker"] for post in latest] == ["john", None, None, None]
    assert [post["outcome"] for post in latest] == ["match", "unknown", "no_speech", "no_speech"]
    identified = gallery.identify(Recording(voice("john"), RATE, name="the utterance"))
    assert latest[0] == json.loads(json.dumps(identified.to_dict()))


def test_a_gallery_that_fails_clears_the_name(client, gallery, webhook, monkeypatch):
    def fail(*_, **__):
        raise GalleryError("The gallery is damaged")

    monkeypatch.setattr(gallery, "identify", fail)
    assert client.say(voice("john")).type == "error"
    assert [post["outcome"] for post in webhook.posts] == ["error"]


def test_a_webhook_that_never_answers_does_not_stop_the_transcript(client, webhook, caplog):
    webhook.may_answer.clear()
    assert client.say(voice("john")).data["speaker"] == "john"
    assert "did not answer" in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize("status", [307, 500])
def test_a_refusal_is_logged_and_no_redirect_is_followed(webhook, on_loop, caplog, status):
    webhook.status = status
    on_loop(Webhook(webhook.url).post(RESULT))
    assert len(webhook.posts) == 1
    assert f"answered {status}" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_webhook_that_is_down_is_logged_without_its_address(closed_port, on_loop, caplog):
    on_loop(Webhook(f"http://127.0.0.1:{closed_port}/s3cret").post(RESULT))
    assert "cannot be reached" in caplog.text
    assert "s3cret" not in caplog.text


def test_no_proxy_of_the_environment_is_used(webhook, closed_port, on_loop, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("no_proxy", "")
    on_loop(Webhook(webhook.url).post(RESULT))
    assert [post["speaker"] for post in webhook.posts] == ["Zoë"]


@pytest.mark.parametrize(
    "address", ["", "localhost:8123/s3cret", "file:///s3cret", "http:///s3cret", "http://localhost:81233/s3cret"]
)
def test_a_bad_address_is_refused_without_being_quoted(address):
    with pytest.raises(InputError, match="no web address") as refusal:
        Webhook(address)
    assert "s3cret" not in str(refusal.value)
