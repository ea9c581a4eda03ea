"""Work that is done on first use, when threads may share a model."""

import threading
from collections.abc import Callable
from functools import wraps

# One for the whole process, because building and converting networks change global settings.
SETTING_UP = threading.RLock()


def once[Owner, Value](method: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """A method that runs once for each object. Other threads wait for the first one's result."""
    name = f"_result_of_{method.__name__}"

    @wraps(method)
    def remembered(owner: Owner) -> Value:
        results = vars(owner)
        if name not in results:
            with SETTING_UP:
                if name not in results:
                    results[name] = method(owner)
        result: Value = results[name]
        return result

    return remembered
