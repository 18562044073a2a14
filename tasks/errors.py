"""Errors that a user can act on: each gives its cause and its remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class FedvisError(Exception):
    """Shown as a short message, with no traceback. Its text stays where it was raised."""


class SpecError(FedvisError):
    """The spec is wrong, whatever the data."""


class DataError(FedvisError):
    """A site's rows cannot be read. The text may quote them."""


class LimitError(FedvisError):
    """The pooled data takes a chart past a stated limit."""


class OutputError(FedvisError):
    """The charts cannot be written."""


class RunFailed(FedvisError):
    """A run ended with no charts. The text holds only what the coordinator may know."""


class Refusal(FedvisError):
    """A site will not answer. The one error whose text is sent to the requester.

    It must follow from the spec and the site's policy alone, never from rows or paths.
    """


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name: the nearest known one, or else all of them."""
    names = list(known)
    if nearest := get_close_matches(word, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}."
