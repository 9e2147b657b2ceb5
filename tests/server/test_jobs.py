"""Long jobs, abandoned jobs and stalled uploads cost nobody else their answer."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from helpers import RATE, conversation, voice, wav_bytes
from hubbub.audio import recording
from hubbub.audio.blocks import BLOCK_FRAMES
from hubbub.base import limits
from hubbub.server import bodies

JOHN = wav_bytes(voice("john"))


def start_upload(served, path, audio, share=1.0):
    """An open connection on which this share of a request's body has been sent."""
    request = httpx.Request("POST", served.url, files={"file": audio})
    body = request.read()
    headers = {**request.headers, "authorization": f"Bearer {served.token}"}
    head = f"POST /v1/{path} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection = socket.create_connection(("127.0.0.1", served.port), timeout=60)
    connection.sendall(f"{head}\r\n".encode() + body[: int(share * len(body))])
    return connection


def jobs_running(served):
    return sum(queue.limiter.borrowed_tokens for queue in served.app.state.queues)


@pytest.mark.parametrize("path", ["timeline", "timelines", "identify", "verify/john", "speakers/new", "noise"])
def test_an_abandoned_job_stops_and_saves_nothing(served, wait_until, monkeypatch, path):
    samples, decode, blocks = np.tile(voice("norman", "enrol"), 50), recording.decode, []

    def decode_slowly(*arguments):
        for block in decode(*arguments):
            blocks.append(time.sleep(0.05))
            yield block

    monkeypatch.setattr(recording, "decode", decode_slowly)
    with start_upload(served, path, wav_bytes(samples)):
        wait_until(lambda: blocks)
    wait_until(lambda: not jobs_running(served))
    assert len(blocks) < len(samples) / BLOCK_FRAMES / 2
    assert len(served.gallery.speakers()) == 3


def test_stopping_the_server_ends_a_job_with_words_for_its_client(served, api, wait_until, monkeypatch):
    begun = []

    def endless(_, on_progress, **options):
        while True:
            begun.append(on_progress(1, 2))
            time.sleep(0.01)

    monkeypatch.setattr(served.gallery, "timeline", endless)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(api.post, "/v1/timeline", files={"file": JOHN})
        wait_until(lambda: begun)
        served.stop()
    assert "server is stopping" in answer.result().json()["detail"]


def test_a_short_question_waits_for_no_long_one_whatever_their_sizes_in_bytes(served, api, wait_until, monkeypatch):
    minutes = np.concatenate([conversation("john", "cori")[0], np.zeros(240 * RATE, np.float32)])
    long, short = wav_bytes(minutes, format="FLAC"), wav_bytes(np.repeat(voice("john"), 12), 12 * RATE, subtype="FLOAT")
    assert len(long) < len(short) / 10
    identify, release, begun = served.gallery.identify, threading.Event(), []

    def identify_long_ones_later(source, **options):
        if source.label != "long":
            return identify(source, **options)
        begun.append(source)
        release.wait()
        return identify(JOHN)

    monkeypatch.setattr(served.gallery, "identify", identify_long_ones_later)
    with ThreadPoolExecutor(20) as pool:
        try:
            waiting = [pool.submit(api.post, "/v1/identify", files={"file": ("long", long)}) for _ in range(20)]
            wait_until(lambda: len(begun) == 2)
            assert api.post("/v1/identify", files={"file": short}).json()["speaker"] == "john"
            assert api.post("/v1/timeline", files={"file": short}).json()["voices"] == ["john"]
            assert api.get("/v1/speakers").status_code == 200
            assert len(begun) == 2
        finally:
            release.set()
    assert {job.result().status_code for job in waiting} == {200}


def test_a_stalled_upload_times_out(served, monkeypatch):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.2)
    with start_upload(served, "identify", JOHN, share=0.5) as connection:
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 408")
    assert b"The upload stalled" in answer


def test_so_does_one_that_trickles(served, monkeypatch):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.5)
    with start_upload(served, "identify", JOHN, share=0.002) as connection, pytest.raises(ConnectionError):
        for _ in range(600):
            connection.sendall(b"0")
            time.sleep(0.05)


def test_stalled_uploads_shut_nobody_out(served, api):
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(start_upload(served, "identify", JOHN, share=0.01))
            for _ in range(limits.MOST_QUEUED_REQUESTS + 10)
        ]
        assert api.post("/v1/identify", files={"file": JOHN}).json()["speaker"] == "john"
        assert stalled[0].recv(99).startswith(b"HTTP/1.1 408")
