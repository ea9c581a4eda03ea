"""Errors that a user can put right. Each message is one sentence: the cause, then the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class EventrecError(Exception):
    """The job can't be done with the given files or on this machine."""


class UsageError(EventrecError):
    """A name, option or recipe is wrong."""


class WeightsUnavailable(EventrecError):
    """A backbone's weights can't be downloaded. `alternatives` could do its job."""

    def __init__(self, message: str, backbone: str = "", alternatives: tuple[str, ...] = ()):
        super().__init__(message)
        self.backbone, self.alternatives = backbone, alternatives


def listed(names: Iterable[str], most: int = 8) -> str:
    """Join names for a message, leaving out the middle of a long list."""
    items = list(names)
    if len(items) > most:
        items[most - 3 : -2] = [f"({len(items) - most + 1} more)"]
    return ", ".join(items)


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    by_folded = {item.casefold(): item for item in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1)
    matches = matches or [item for item in by_folded if name and item.startswith(name.casefold())]
    return by_folded[matches[0]] if matches else None


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that isn't among `known`."""
    names = list(known)
    if match := closest(name, names):
        return UsageError(f"There is no {what} named '{name}'; did you mean '{match}'?")
    choices = f"choose from {listed(names, 12)}" if names else "there are none"
    return UsageError(f"There is no {what} named '{name}'; {choices}.")


def reason(error: BaseException) -> str:
    """A library's error as a clause that fits inside one of our sentences."""
    inner = getattr(error, "reason", None)  # urllib wraps the real error
    if isinstance(inner, BaseException):
        return reason(inner)
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.strip().splitlines()[0].rstrip(".")
