"""A component's options are its constructor's typed arguments."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any, get_type_hints

import msgspec

from eventrec.errors import UsageError, reason, unknown

Count = Annotated[int, msgspec.Meta(ge=1)]
Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e12)]


def parameters(cls: type) -> dict[str, inspect.Parameter]:
    """The arguments that a user may set. A family's name is positional-only, and so not one."""
    hints = get_type_hints(cls.__init__, include_extras=True)  # type: ignore[misc]
    return {
        name: parameter.replace(annotation=hints.get(name, Any))
        for name, parameter in inspect.signature(cls).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def checked(cls: type, owner: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option of `cls`: the given ones converted to their types, the others' defaults."""
    known = parameters(cls)
    for name in given:
        if name not in known:
            raise unknown(f"{owner} option", name, known)
    options = {}
    for name, parameter in known.items():
        value = given.get(name, parameter.default)
        if value is parameter.empty:
            raise UsageError(f"{owner} needs the option '{name}'; add --set {owner}.{name}=VALUE.")
        try:
            options[name] = msgspec.convert(value, parameter.annotation, strict=False)
        except msgspec.ValidationError as error:
            raise UsageError(f"{owner}.{name} can't be {value!r}: {reason(error)}.") from None
    return options
