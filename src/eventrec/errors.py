"""Errors that a user can put right. Each message is one sentence: the cause, then the remedy."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


class GpuOutOfMemory(EventrecError):
    """`advice` is another way for this job to need less."""

    def __init__(self, advice: str = ""):
        super().__init__(advice)

    def __str__(self) -> str:
        also = f", or {self.args[0]}" if self.args[0] else ""
        return f"The GPU ran out of memory; free it or use --device cpu{also}."


def is_gpu_out_of_memory(error: RuntimeError) -> bool:
    """Only torch's allocator has a class for it. The driver, cuBLAS and cuDNN just have words."""
    words = r"^OutOfMemoryError|CUDA (driver )?error: out of memory|CU[A-Z_]+_ALLOC(ATION)?_FAILED"
    return bool(re.search(words, repr(error)))


@contextmanager
def explain_gpu_memory() -> Iterator[None]:
    """Around, or as a decorator of, any step that may put something on a GPU."""
    try:
        yield
    except RuntimeError as error:
        if is_gpu_out_of_memory(error):
            raise GpuOutOfMemory from None
        raise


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
