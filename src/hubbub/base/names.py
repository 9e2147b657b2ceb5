"""Speakers' names and words: any Unicode text, matched whatever its letter case or composition."""

import unicodedata

from hubbub.base import limits
from hubbub.errors import InputError


def tidy(name: str) -> str:
    """Composed, and with single spaces between its words."""
    if len(name) > 4 * limits.LONGEST_NAME or len(text := _composed(name)) > limits.LONGEST_NAME:
        raise InputError(f"The name {name[:20]!r}... is longer than {limits.LONGEST_NAME} characters")
    if not text:
        raise InputError("A name cannot be empty")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise InputError(f"The name {name!r} holds a control character, or bytes that are not text")
    return text


def key(name: str) -> str:
    """Equal for names that differ only in case, composition or spacing."""
    return _composed(unicodedata.normalize("NFD", name).casefold())


def word_key(word: str | None) -> str:
    """The empty string stands for any word."""
    return key(tidy(word)) if word and word.strip() else ""


def _composed(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
