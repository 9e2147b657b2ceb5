"""timeline --enroll."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hubbub.base import names
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.audio import Recording
    from hubbub.gallery import Gallery
    from hubbub.timeline.archive import Archive


class Request(NamedTuple):
    who: str
    """A label or a time."""
    name: str

    @staticmethod
    def parse(text: str) -> "Request":
        who, equals, name = text.partition("=")
        if not equals:
            raise InputError(f"--enroll {text!r} does not say which voice is whose", 'Write: --enroll "unknown 1=Ana"')
        return Request(who, names.tidy(name))


def enroll_voices(
    gallery: "Gallery",
    recordings: Sequence["Recording"],
    requests: Sequence[Request],
    analyse: Callable[[], "Archive"],
    *,
    false_accept: float | None,
    force: bool,
    as_json: bool,
) -> None:
    """A label that has been shown needs no new analysis. Nobody is enrolled until every voice has been found."""
    from hubbub.cli.enrolling import show_enrolments
    from hubbub.timeline.archive import remembered_excerpts
    from hubbub.timeline.numbering import number_in

    def excerpts_for(request: Request) -> list["Recording"]:
        number = None if _is_enrolled(gallery, request.who) else number_in(request.who)
        if number is None:
            return analyse().excerpts(request.who)
        excerpts = remembered_excerpts(recordings, gallery.namer(false_accept), number)
        if excerpts and (
            force or _may_be(request.name, gallery.identify(excerpts[0], false_accept=false_accept).speaker)
        ):
            return excerpts
        speaker = _present_label(analyse(), number, request.name, force)
        return excerpts or analyse().excerpts(speaker or request.who)

    found = [(request.name, excerpts_for(request)) for request in requests]
    show_enrolments([gallery.enroll(name, *excerpts, force=force) for name, excerpts in found], as_json)


def _is_enrolled(gallery: "Gallery", label: str) -> bool:
    """Someone may have been enrolled as "unknown 1", or as "2"."""
    return names.key(label) in map(names.key, gallery.recogniser().names)


def _may_be(name: str, present: str | None) -> bool:
    return present is None or names.key(present) == names.key(name)


def _present_label(archive: "Archive", number: int, name: str, force: bool) -> str | None:
    """What the voice with this number is called now. It is an error if that is someone else's name."""
    labels = [label for label in archive.labels if label.number == number]
    label = min(labels, key=lambda label: label.enrolled, default=None)
    if label and label.enrolled and not (force or _may_be(name, label.speaker)):
        raise InputError(
            f"The voice that was unknown {number} has since got the name {label.speaker}",
            f"Other voices keep their numbers. To enrol this one as {name} all the same, add --force",
        )
    return label.speaker if label else None
