"""The HTTP routes for enrolling through a satellite, and for reviewing misses."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Response

from hubbub.audio import Recording
from hubbub.base import names
from hubbub.base.units import RATE, Seconds
from hubbub.gallery import DifferentVoiceError, Gallery
from hubbub.gallery.notices import ENOUGH_SECONDS
from hubbub.results import Enrolment, Result
from hubbub.server import wav
from hubbub.server.assistant.satellite import HeldUtterance, PendingEnrolment, Satellite
from hubbub.server.options import Force
from hubbub.server.routing import api_router


@dataclass(frozen=True)
class UtteranceView:
    id: str
    heard_at: datetime
    result: Result


@dataclass(frozen=True)
class EnrolmentView:
    speaker: str
    seconds_left: Seconds
    """Until it stops listening, and utterances are commands again."""
    enough_seconds: Seconds
    """The speech to aim for."""
    utterances: list[UtteranceView]
    unusable: int


@dataclass(frozen=True)
class SatelliteView:
    enrolment: EnrolmentView | None
    keeps_misses: bool
    misses: list[UtteranceView]


def satellite_router(satellite: Satellite, gallery: Gallery) -> APIRouter:
    """Every route is a coroutine, as `satellite` belongs to the event loop."""
    router = api_router()

    @router.get("/assistant")
    async def held_utterances() -> SatelliteView:
        """The enrolment in progress and the recent misses, oldest first."""
        enrolment = _enrolment_view(satellite.enrolment) if satellite.enrolment else None
        return SatelliteView(enrolment, satellite.keeps_misses, _utterance_views(satellite.misses))

    @router.post("/assistant/enrolment", status_code=204)
    async def start_enrolment(speaker: str) -> None:
        """Hold what the satellites hear next, in place of transcribing it."""
        satellite.start_enrolment(speaker)

    @router.delete("/assistant/enrolment", status_code=204)
    async def cancel_enrolment() -> None:
        """End the enrolment, and forget its utterances."""
        if satellite.enrolment:
            satellite.end_enrolment(satellite.enrolment)

    @router.put("/assistant/misses", status_code=204)
    async def keep_misses(keep: bool) -> None:
        """Hold the last few utterances that got no name in memory; or stop, and forget them."""
        satellite.keep_misses(keep)

    @router.get("/assistant/utterances/{id}", **wav.schema())
    async def utterance_audio(id: str) -> Response:
        """A held utterance, as WAV."""
        return wav.send_whole(wav.write_wav([satellite.utterance(id).samples]))

    @router.delete("/assistant/utterances/{id}", status_code=204)
    async def discard_utterance(id: str) -> None:
        """Forget a held utterance."""
        satellite.discard(id)

    @router.post("/assistant/save")
    async def save_utterances(speaker: str, ids: Annotated[list[str], Body()], force: Force = False) -> Enrolment:
        """Add held utterances to a new or an enrolled speaker. Saving those of an enrolment ends it."""
        pending, chosen = satellite.enrolment, [satellite.utterance(id) for id in ids]
        enrolment = await asyncio.to_thread(_enrol, gallery, speaker, chosen, force)
        if pending and pending.utterances.keys() & ids:
            satellite.end_enrolment(pending)
        for id in ids:
            satellite.discard(id)
        return enrolment

    return router


def _enrol(gallery: Gallery, speaker: str, utterances: list[HeldUtterance], force: bool) -> Enrolment:
    """Every satellite is heard during an enrolment, so an utterance may well be someone else's."""
    for other in filter(None, (utterance.result.speaker for utterance in utterances)):
        if names.key(other) != names.key(speaker) and not force:
            raise DifferentVoiceError(f"An utterance sounds like {other}", "Leave it out, or send force=true")
    labels = [f"The utterance of {utterance.heard_at.astimezone():%H:%M:%S}" for utterance in utterances]
    recordings = [Recording(held.samples, RATE, name=label) for held, label in zip(utterances, labels, strict=True)]
    return gallery.enroll(speaker, *recordings, force=force)


def _enrolment_view(enrolment: PendingEnrolment) -> EnrolmentView:
    utterances = _utterance_views(enrolment.utterances)
    return EnrolmentView(
        enrolment.name, round(enrolment.seconds_left, 1), ENOUGH_SECONDS, utterances, enrolment.unusable
    )


def _utterance_views(held: dict[str, HeldUtterance]) -> list[UtteranceView]:
    return [UtteranceView(id, utterance.heard_at, utterance.result) for id, utterance in held.items()]
