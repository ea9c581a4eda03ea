"""Going on with another network when one's weights can't be downloaded."""

import re
import sys
from collections.abc import Callable, Sequence

from rich.prompt import Prompt

from eventrec.errors import WeightsUnavailable
from eventrec.terminal import console, log, shell_words

STOP = "stop"


def run_with_stand_ins(run: Callable[[Sequence[str]], None], arguments: Sequence[str]) -> None:
    """Run a command. Only a person at a terminal can choose to go on with another network."""
    try:
        return run(arguments)
    except WeightsUnavailable as error:
        left = _alternatives(arguments, error)
        if not (left and _at_a_terminal()):
            raise
        wanted, failure = error.backbone, error
    while left:
        log.warning("%s", failure)
        question = f"Go on with another network in place of {wanted}?"
        try:
            other = Prompt.ask(question, console=console, choices=[*left, STOP], default=STOP)
        except EOFError:
            other = STOP
        if other == STOP:
            sys.exit(1)
        words = _swapped(arguments, wanted, other)
        log.info("Using %s in place of %s: eventrec %s", other, wanted, shell_words(*words))
        try:
            return run_with_stand_ins(run, words)
        except WeightsUnavailable as error:
            if error.backbone != other:
                raise
            failure = error
            left.remove(other)
    raise failure


def suggest_stand_ins(arguments: Sequence[str], error: WeightsUnavailable) -> None:
    """Print the same command with each network that could stand in."""
    if others := _alternatives(arguments, error):
        log.info("Or run it with another network:")
    for other in others:
        log.info("  eventrec %s", shell_words(*_swapped(arguments, error.backbone, other)))


def _alternatives(arguments: Sequence[str], error: WeightsUnavailable) -> list[str]:
    """A saved model has none."""
    has_model = arguments[0] == "export" or any(word.startswith("--model") for word in arguments)
    return [] if has_model else list(error.alternatives)


def _at_a_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def _swapped(arguments: Sequence[str], old: str, new: str) -> list[str]:
    named = re.compile(rf"(?<![^=+]){re.escape(old)}(?![^+])")
    words = [named.sub(new, word) for word in arguments]
    if words == list(arguments):  # the recipe names it
        words += ["--swap", f"{old}={new}"]
    return words
