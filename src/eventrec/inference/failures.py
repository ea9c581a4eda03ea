"""Which failures say something about a network, and so are worth remembering."""

import re

from eventrec.errors import EventrecError

# The libraries give most failures as a RuntimeError, so only the words tell them apart.
_LASTING_WORDS = (
    "No conversion rule found",  # OpenVINO lacks an operation
    "shape_inference",  # the trace kept a shape that other batches don't have
    r"data-dependent|\.numpy\(\) is not supported",  # torch can't trace the network
    "not implemented for|dtype|scalar type|should be the same",  # it has no half precision
)


def is_lasting(error: BaseException) -> bool:
    """Any failure that isn't recognised may pass, as a full disk or a lack of memory does."""
    if isinstance(error, TypeError | ValueError | NotImplementedError):
        return True
    return any(re.search(words, str(error)) for words in _LASTING_WORDS)


class StreamsDisagree(EventrecError):
    """It is a passing fault of the engine, and says nothing about the network."""

    def __str__(self) -> str:
        return "OpenVINO's threads gave different results for one photo; run this again."
