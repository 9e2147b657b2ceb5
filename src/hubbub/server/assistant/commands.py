"""What becomes of an utterance: who spoke it, what the transcriber gets, and who is told."""

import asyncio
import logging
from dataclasses import dataclass, field

from wyoming.asr import Transcript
from wyoming.event import Event

from hubbub.audio import Recording
from hubbub.base.units import RATE, Array
from hubbub.errors import AudioError, HubbubError
from hubbub.gallery import Gallery
from hubbub.results import Outcome, Result
from hubbub.server.assistant.events import AudioBuffer, audio_events, error_event
from hubbub.server.assistant.satellite import Satellite
from hubbub.server.assistant.strangers import without_strangers
from hubbub.server.assistant.transcriber import Transcriber
from hubbub.server.assistant.webhook import Webhook

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assistant:
    """The settings and the state that all connections share."""

    gallery: Gallery
    transcriber: Transcriber
    webhook: Webhook | None = None
    false_accept: float | None = None
    drop_strangers: bool = False
    name_in_text: bool = False
    satellite: Satellite = field(default_factory=Satellite)

    def identify(self, recording: Recording) -> Result:
        try:
            return self.gallery.identify(recording, false_accept=self.false_accept)
        except AudioError as error:
            return Result(recording.label, Outcome.NO_SPEECH, reason=error.cause)

    def identify_without_strangers(self, recording: Recording) -> tuple[Result, Array | None]:
        """The audio that may be transcribed, if any, and who speaks in that."""
        result = self.identify(recording)
        if result.outcome == Outcome.NO_SPEECH:
            return result, None
        samples = recording.read()
        rate = self.false_accept or self.gallery.false_accept
        kept = without_strangers(samples, result.speaker, self.gallery.recogniser(), rate)
        if 0 < len(kept) < len(samples):
            result = self.identify(Recording(kept, RATE, name=recording.label))
        return result, kept if result and len(kept) else None


class Command:
    """One utterance, from its first event to its answer. Its audio streams to the transcriber, unless held back."""

    def __init__(self, assistant: Assistant, request: Event | None) -> None:
        self._assistant, self._request = assistant, request
        self._audio = AudioBuffer()
        self._enrolment = assistant.satellite.listening()
        held_back = self._enrolment or assistant.drop_strangers
        self.exchange = None if held_back else assistant.transcriber.transcribe(request)

    def add(self, event: Event) -> None:
        if event.type == "audio-chunk":
            if not event.payload:
                return
            self._audio.add(event, event.payload)
        if self.exchange:
            self.exchange.send(event)

    def abandon(self) -> None:
        if self.exchange:
            self.exchange.answer.cancel()

    async def answer(self) -> Event:
        """The transcript, or an error event. By then the webhook has been told."""
        recording = self._audio.recording()
        if self._enrolment:
            result = await asyncio.to_thread(self._assistant.identify, recording)
            self._assistant.satellite.hold_for(self._enrolment, recording, result)
            return self._named(Transcript("").event(), Result(recording.label, Outcome.UNKNOWN))
        try:
            result, answer = await self._identify_and_transcribe(recording)
        except HubbubError as error:
            log.warning("Wyoming: %s", error)
            result, answer = Result(recording.label, Outcome.ERROR, reason=str(error)), error_event(str(error))
        self._assistant.satellite.hold_if_missed(recording, result)
        # Last of all, so that another satellite's result is unlikely to come between this one and its transcript.
        if self._assistant.webhook:
            await self._assistant.webhook.post(result)
        return self._named(answer, result) if Transcript.is_type(answer.type) else answer

    async def _identify_and_transcribe(self, recording: Recording) -> tuple[Result, Event]:
        if self.exchange:
            return await asyncio.to_thread(self._assistant.identify, recording), await self.exchange.answer
        result, kept = await asyncio.to_thread(self._assistant.identify_without_strangers, recording)
        if kept is None:
            return result, Transcript("").event()
        self.exchange = self._assistant.transcriber.transcribe(self._request)
        self.exchange.send(*audio_events(kept))
        return result, await self.exchange.answer

    def _named(self, transcript: Event, result: Result) -> Event:
        who = {"speaker": result.speaker, "confidence": result.confidence, "outcome": result.outcome}
        data = transcript.data | {"speaker": result.speaker, "context": (transcript.data.get("context") or {}) | who}
        if self._assistant.name_in_text and data.get("text"):
            data["text"] = f"[{result.speaker or 'unknown'}] {data['text']}"
        return Event(transcript.type, data)
