"""What is set up on first use, when threads may share a model."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

# One for the whole process, because building and converting networks change global settings.
SETTING_UP = threading.RLock()


class made_once(Generic[Value]):
    """Like `functools.cached_property`, but other threads wait for the first one's value."""

    def __init__(self, make: Callable[[Any], Value]):
        self.make, self.name = make, make.__name__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        # Python calls this only while the instance has no attribute of that name.
        if instance is None:
            return self  # type: ignore[return-value]
        with SETTING_UP:
            if self.name not in vars(instance):
                vars(instance)[self.name] = self.make(instance)
            value: Value = vars(instance)[self.name]
        return value
