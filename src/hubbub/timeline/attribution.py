"""Who says each word of a transcript.

Each word gets a time, from the transcript or by sharing out its segment's speech, and that time speaks for whoever
talks then. Times are rough, so a change of speaker has a cost, which is least between sentences. The cheapest way
through the whole transcript wins.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby

import numpy as np

from hubbub.base.units import Array, Span
from hubbub.timeline.excerpts import covered
from hubbub.timeline.transcripts import SENTENCE_END, Segment
from hubbub.voices.diarisation import total_seconds

UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
CLAUSE_END = re.compile(r"[,;:—，、；：،]\s*\Z")
BETWEEN_SENTENCES, BETWEEN_CLAUSES, WITHIN_CLAUSE = 0.05, 0.5, 0.9  # costs of a change, in words
UNPUNCTUATED = 0.15  # the cost of every change in a transcript that marks no sentences
HALF_WEIGHT = 0.3  # the doubt, in seconds, at which a word counts half
DOUBT = 0.3  # seconds by which such a time may be off, one second from a known time; it grows with the square root
LEADING = 0.3  # the part of a word's weight that goes to whoever leads, where several speak
SECONDS_PER_LETTER, SHORTEST_WORD = 0.08, 0.1
MOST_MATCHED = 3000  # letters of a segment; past that, a rougher and quicker match is made
PASSES, PRIOR_SECONDS = 3, 3.0  # each pass learns from the last how fast each person talks
SNAP = 3  # times the doubt
SHORTEST_PART = 0.01  # seconds; a subtitle must end after it starts
NEARBY, NEARBY_WEIGHT, NOBODY_WEIGHT = 2.0, 0.05, 1e-4  # a word in a silence goes to speech within so many seconds


@dataclass(frozen=True)
class _Words:
    """A segment's text in pieces that join up to the whole, with a time for each."""

    texts: list[str]
    starts: Array
    ends: Array
    doubts: Array  # how many seconds each time may be off; 0 where the transcript gives it

    @staticmethod
    def joined(parts: Sequence["_Words"]) -> "_Words":
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in ("starts", "ends", "doubts"))
        return _Words([text for part in parts for text in part.texts], *arrays)

    @cached_property
    def plausible(self) -> Array:
        """How long each word would take to say."""
        return SHORTEST_WORD + SECONDS_PER_LETTER * np.array([len(text.strip()) for text in self.texts])

    @cached_property
    def stretched(self) -> Array:
        """Whisper stretches a word beside a silence over that silence, and beyond."""
        return (self.doubts == 0) & (self.ends - self.starts > 2 * self.plausible)


def attribute(
    segments: Sequence[Segment], turns: Sequence[Sequence[Span]], leading: Sequence[Sequence[Span]]
) -> Iterator[tuple[int, Segment]]:
    """Each segment, or each part of one, with the position of its speaker; one past the last is nobody.

    `turns` has each speaker's spans with overlap, and `leading` without.
    """
    if not segments:
        return
    paces = np.ones(len(turns))
    for _ in range(1 if all(segment.words for segment in segments) else PASSES):
        speech = _paced(leading, paces)
        timed = [_time_words(segment, speech) for segment in segments]
        words, firsts = _Words.joined(timed), np.cumsum([0, *(len(own.texts) for own in timed)])
        speakers = _best_path(_evidence(words, turns, leading), _costs(words.texts, firsts[:-1]))
        paces = _paces(words.texts, speakers, leading)
    edges = [np.reshape(spans, (-1, 2)) for spans in (*turns, [])]
    for segment, own, first in zip(segments, timed, firsts, strict=False):
        yield from _split(segment, own, speakers[first : first + len(own.texts)], edges)


def _paced(leading: Sequence[Sequence[Span]], paces: Array) -> Array:
    """[spans, 3]: the start, end and pace of all speech, in order."""
    rows = sorted((start, end, pace) for spans, pace in zip(leading, paces, strict=True) for start, end in spans)
    return np.reshape(rows, (-1, 3))


def _paces(texts: Sequence[str], speakers: Sequence[int], leading: Sequence[Sequence[Span]]) -> Array:
    """How fast each speaker talks, in letters a second. Whoever says little is taken to be near the average."""
    letters = np.bincount(speakers, _sizes(texts), len(leading) + 1)[:-1]
    seconds = np.array([total_seconds(spans) for spans in leading])
    average = (letters.sum() + 1) / (seconds.sum() + 1)
    return (letters + PRIOR_SECONDS * average) / (seconds + PRIOR_SECONDS)


def _sizes(texts: Sequence[str]) -> Array:
    return np.array([len(text.strip()) + 1 for text in texts])


def split_words(text: str) -> list[str]:
    """Each with the space after it. In a script that has no spaces, each letter counts as a word."""
    words: list[str] = []
    complete = False  # whether the last word takes no more letters
    for character in text:
        category = unicodedata.category(character)
        unspaced = category[0] == "L" and unicodedata.name(character, "").startswith(UNSPACED)
        opens = category[0] in "LN" or category in ("Ps", "Pi")
        if not words or words[-1][-1] == " " or (opens and complete) or (unspaced and words[-1][-1].isalnum()):
            words.append("")
            complete = False
        words[-1] += character
        complete = complete or unspaced
    return words


def _time_words(segment: Segment, speech: Array) -> _Words:
    texts = split_words(segment.text)
    starts, ends = _given_times(segment, texts)
    doubts, position = np.zeros(len(texts)), 0
    for missing, run in groupby(np.isnan(starts)):
        first, position = position, position + len(list(run))
        if missing:
            start = ends[first - 1] if first else segment.start
            end = starts[position] if position < len(texts) else segment.end
            starts[first:position], ends[first:position] = _share_out(texts[first:position], start, end, speech)
            distances = np.minimum(ends[first:position] - start, end - starts[first:position])
            doubts[first:position] = DOUBT * np.sqrt(np.maximum(distances, SHORTEST_WORD))
    return _Words(texts, starts, ends, doubts)


def _given_times(segment: Segment, texts: Sequence[str]) -> tuple[Array, Array]:
    """NaN where there is none. Timed words are matched to the text letter by letter, as the tools cut it variously."""
    starts, ends = np.full((2, len(texts)), np.nan)
    own = [(letter, index) for index, text in enumerate(texts) for letter in text if letter.isalnum()]
    timed = [(letter, word) for word in segment.words for letter in word.text if letter.isalnum()]
    first, second = ([letter.lower() for letter, _ in side] for side in (own, timed))
    for here, there, size in _common_runs(first, second):
        for (_, index), (_, word) in zip(own[here : here + size], timed[there : there + size], strict=True):
            starts[index] = word.start if np.isnan(starts[index]) else starts[index]
            ends[index] = max(word.end, starts[index])
    return starts, ends


def _common_runs(first: list[str], second: list[str]) -> Sequence[tuple[int, int, int]]:
    if first == second:
        return [(0, 0, len(first))]
    return SequenceMatcher(None, first, second, autojunk=len(second) > MOST_MATCHED).get_matching_blocks()


def _share_out(texts: Sequence[str], start: float, end: float, speech: Array) -> tuple[Array, Array]:
    """The speech between two times, divided among words by their lengths. Pauses get none."""
    end = max(start, end)
    within = speech[np.searchsorted(speech[:, 1], start, "right") : np.searchsorted(speech[:, 0], end)]
    within = within if len(within) and start < end else np.array([[start, end, 1]])
    spans = within[:, :2].clip(start, end)
    lengths = (spans[:, 1] - spans[:, 0]) * within[:, 2]
    reached = np.cumsum(lengths)
    spoken = np.stack([reached - lengths, reached], 1).ravel()
    sizes = _sizes(texts)
    shares = np.cumsum([0, *sizes]) / sizes.sum() * reached[-1]
    return np.interp(shares[:-1] + 1e-9, spoken, spans.ravel()), np.interp(shares[1:] - 1e-9, spoken, spans.ravel())


def _evidence(words: _Words, turns: Sequence[Sequence[Span]], leading: Sequence[Sequence[Span]]) -> Array:
    """[words, speakers and nobody]: how well each word's time fits each speaker, from 0 to about 1.

    Of a stretched word only the beginning counts fully. Its end counts half, and not at all if it ends a sentence.
    """
    starts, ends = words.starts, np.maximum(words.ends, words.starts + SHORTEST_WORD)
    plausible, stretched = words.plausible, words.stretched
    heads = starts - words.doubts, np.where(stretched, starts + plausible, ends) + words.doubts
    closes = np.array([bool(SENTENCE_END.search(text)) for text in words.texts])
    tail_weights = np.where(stretched & ~closes, 0.5, 0)
    columns = []
    for own, led in zip(turns, leading, strict=True):
        head = (1 - LEADING) * _share(own, *heads) + LEADING * _share(led, *heads)
        tail = tail_weights * _share(own, ends - plausible, ends)
        columns.append(np.maximum(head, tail) + NEARBY_WEIGHT * _share(own, starts - NEARBY, starts + NEARBY))
    weights = 1 / (1 + words.doubts / HALF_WEIGHT)
    return np.stack([*columns, np.full(len(starts), NOBODY_WEIGHT)], 1) * weights[:, None]


def _share(spans: Sequence[Span], starts: Array, ends: Array) -> Array:
    return covered(spans, starts, ends) / (ends - starts)


def _costs(texts: Sequence[str], firsts: Array) -> Array:
    """Of a change of speaker just before each word. `firsts` are the words that begin segments."""
    sentences, clauses = (np.array([bool(end.search(text)) for text in texts]) for end in (SENTENCE_END, CLAUSE_END))
    plain = WITHIN_CLAUSE if sentences.any() else UNPUNCTUATED
    costs = np.roll(np.select([sentences, clauses], [BETWEEN_SENTENCES, min(BETWEEN_CLAUSES, plain)], plain), 1)
    costs[firsts] = 0
    return costs


def _best_path(evidence: Array, costs: Array) -> list[int]:
    """Viterbi's algorithm."""
    totals, leaders, stayed = np.zeros(evidence.shape[1]), [], []
    for gains, cost in zip(evidence, costs, strict=True):
        leaders.append(leader := int(totals.argmax()))
        stayed.append(totals >= totals[leader] - cost)
        totals = np.maximum(totals, totals[leader] - cost) + gains
    path = [int(totals.argmax())]
    for leader, stays in zip(leaders[:0:-1], stayed[:0:-1], strict=True):
        path.append(path[-1] if stays[path[-1]] else leader)
    return path[::-1]


def _split(
    segment: Segment, words: _Words, speakers: Sequence[int], edges: Sequence[Array]
) -> Iterator[tuple[int, Segment]]:
    """The parts keep within their segment, and none runs into the next. `edges` are each speaker's turns."""
    start, position = segment.start, 0
    for speaker, run in groupby(speakers):
        first, position = position, position + len(list(run))
        last, end, following = position - 1, segment.end, segment.end
        if position < len(speakers):
            following = _nearest(edges[speakers[position]][:, 0], words.starts[position], words.doubts[position])
            following = min(max(start, following), segment.end)
            end = min(_nearest(edges[speaker][:, 1], words.ends[last], words.doubts[last]), following)
        if last > first and words.stretched[last]:
            end = min(end, float(words.starts[last] + 2 * words.plausible[last]))
        text = "".join(words.texts[first:position]).strip()
        yield speaker, Segment(round(start, 3), round(max(end, start + SHORTEST_PART), 3), text)
        start = following


def _nearest(edges: Array, time: float, doubt: float) -> float:
    """A time that was only estimated moves to the edge of a turn, if one is near."""
    near = edges[np.abs(edges - time) < SNAP * doubt]
    return float(near[np.abs(near - time).argmin()] if len(near) else time)
