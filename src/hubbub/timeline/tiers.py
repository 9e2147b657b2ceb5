"""The formats of ELAN and Praat, in which each speaker has a tier: a row of intervals."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from textwrap import indent
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from hubbub.audio import Recording
from hubbub.base.units import Seconds
from hubbub.timeline.turns import Turn, content

ELAN_DOCUMENT = {
    "AUTHOR": "",
    "FORMAT": "2.8",
    "VERSION": "2.8",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}
ELAN_TYPE = {"GRAPHIC_REFERENCES": "false", "LINGUISTIC_TYPE_ID": "speech", "TIME_ALIGNABLE": "true"}


class Interval(NamedTuple):
    """Times are in milliseconds."""

    start: int
    end: int
    text: str


Tiers = dict[str, list[Interval]]


def tiers_of(turns: Iterable[Turn]) -> Tiers:
    """Both programs need a tier's intervals to lie apart and to have a length, which a transcript's may not."""
    tiers: Tiers = {}
    for turn in turns:
        tier = tiers.setdefault(turn.speaker, [])
        start = max(round(1000 * turn.start), tier[-1].end if tier else 0)
        tier.append(Interval(start, max(round(1000 * turn.end), start + 1), content(turn)))
    return tiers or {"speech": []}


def to_elan(tiers: Tiers, recording: Recording) -> str:
    document = Element("ANNOTATION_DOCUMENT", ELAN_DOCUMENT, DATE=datetime.now(UTC).isoformat(timespec="seconds"))
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "MEDIA_DESCRIPTOR", _elan_media(recording))
    slots, numbers = SubElement(document, "TIME_ORDER"), count(1)
    for speaker, intervals in tiers.items():
        tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF="speech", PARTICIPANT=speaker, TIER_ID=speaker)
        for interval, number in zip(intervals, numbers, strict=False):
            first, last = f"ts{2 * number - 1}", f"ts{2 * number}"
            SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=first, TIME_VALUE=str(interval.start))
            SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=last, TIME_VALUE=str(interval.end))
            references = {"ANNOTATION_ID": f"a{number}", "TIME_SLOT_REF1": first, "TIME_SLOT_REF2": last}
            aligned = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", references)
            SubElement(aligned, "ANNOTATION_VALUE").text = interval.text
    slots[:] = sorted(slots, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    SubElement(document, "LINGUISTIC_TYPE", ELAN_TYPE)
    ElementTree.indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(document, "unicode")}\n'


def _elan_media(recording: Recording) -> dict[str, str]:
    """ELAN looks for the recording at its full path, and then beside the annotations."""
    path = Path(recording.label)
    beside = f"./{quote(os.fsencode(path.name))}"
    on_disk = isinstance(recording.source, str | os.PathLike)
    return {
        "MEDIA_URL": path.absolute().as_uri() if on_disk else f"file:{beside}",
        "MIME_TYPE": "audio/x-wav" if path.suffix.lower() == ".wav" else "unknown",
        "RELATIVE_MEDIA_URL": beside,
    }


def to_textgrid(tiers: Tiers, seconds: Seconds) -> str:
    length = max(round(1000 * seconds), 1, *(tier[-1].end for tier in tiers.values() if tier))
    head = f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{_praat_span(0, length)}tiers? <exists> \n'
    items = [_praat_tier(speaker, list(_with_gaps(tier, length))) for speaker, tier in tiers.items()]
    return f"{head}size = {len(tiers)} \nitem []: \n{indent(_praat_list('item', items), '    ')}"


def _with_gaps(tier: Sequence[Interval], length: int) -> Iterator[Interval]:
    """Praat's intervals cover all the time."""
    position = 0
    for interval in tier:
        if position < interval.start:
            yield Interval(position, interval.start, "")
        yield interval
        position = interval.end
    if position < length:
        yield Interval(position, length, "")


def _praat_tier(speaker: str, intervals: Sequence[Interval]) -> str:
    head = f'class = "IntervalTier" \nname = {_praat_string(speaker)} \n{_praat_span(0, intervals[-1].end)}'
    items = [f"{_praat_span(start, end)}text = {_praat_string(text)} \n" for start, end, text in intervals]
    return f"{head}intervals: size = {len(items)} \n{_praat_list('intervals', items)}"


def _praat_list(name: str, items: Iterable[str]) -> str:
    return "".join(f"{name} [{number}]:\n{indent(item, '    ')}" for number, item in enumerate(items, 1))


def _praat_span(start: int, end: int) -> str:
    return f"xmin = {start / 1000} \nxmax = {end / 1000} \n"


def _praat_string(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
