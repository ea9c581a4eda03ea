"""Finds the installed plugins, and imports a component when it is first used."""

import hashlib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pluggy

from eventrec.errors import EventrecError, UsageError, listed, reason, unknown
from eventrec.plugin import hooks, options
from eventrec.plugin.hooks import KINDS, Component, Kind


@dataclass(frozen=True)
class Installed:
    component: Component
    package: str
    version: str
    entry_point: EntryPoint

    @property
    def licence(self) -> str:
        """The licence of the plugin's package. A backbone's weights have their own."""
        about: Any = self.entry_point.dist.metadata if self.entry_point.dist else Message()
        classes = [c for c in about.get_all("Classifier", ()) if c.startswith("License ::")]
        stated = [about.get("License-Expression"), *classes, about.get("License"), "not stated"]
        first_line: str = next(text for text in stated if text).strip().splitlines()[0]
        return first_line.rpartition(":: ")[2]  # "License :: OSI Approved :: MIT License"

    @property
    def output_version(self) -> str:
        """Changes whenever the component's output may have changed."""
        if self.component.version is not None:
            return f"{self.package} output {self.component.version}"
        # A plugin's code may change while its package's version stays the same.
        cls = self.load()
        file = Path(inspect.getfile(cls))
        sources = sorted(file.parent.rglob("*.py")) if "." in cls.__module__ else [file]
        code = hashlib.sha256(b"".join(f.read_bytes() for f in sources if f.is_file()))
        return f"{self.package} {self.version} {code.hexdigest()}"

    def load(self) -> type:
        try:
            cls: type = resolve_name(self.component.target)
        except Exception as error:
            raise self._unusable(error) from error
        return cls

    def text(self) -> str:
        """A recipe's TOML."""
        package, _, file = self.component.target.partition(":")
        try:
            return files(package).joinpath(file).read_text(encoding="utf-8")
        except (ImportError, OSError) as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> EventrecError:
        return EventrecError(
            f"The {self.component.kind} '{self.component.name}' can't be imported "
            f"({reason(error)}); reinstall {self.package} or, if it is your own, "
            "check the component's target."
        )


@dataclass(frozen=True)
class Broken:
    entry_point: str
    package: str
    error: str


@dataclass
class Registry:
    installed: list[Installed] = field(default_factory=list)
    broken: list[Broken] = field(default_factory=list)

    def add(self, entry_point: EntryPoint) -> None:
        """Load one plugin on its own, because pluggy's loader stops at the first broken one."""
        dist = entry_point.dist
        package, version = (dist.name, dist.version) if dist else (entry_point.module, "")
        try:
            manager = pluggy.PluginManager("eventrec")
            manager.add_hookspecs(hooks)
            manager.register(entry_point.load())
            manager.check_pending()
            found = [item for items in manager.hook.eventrec_components() for item in items]
            for item in found:
                if not isinstance(item, Component) or item.kind not in KINDS:
                    raise TypeError(f"{item!r} is not a Component of a known kind")
        except (Exception, SystemExit) as error:
            message = f"{type(error).__name__}: {reason(error)}"
            self.broken.append(Broken(entry_point.name, package, message))
        else:
            self.installed += [Installed(item, package, version, entry_point) for item in found]

    def hint(self) -> str:
        """A sentence about any broken plugins, for the error about an unknown name."""
        packages = listed(dict.fromkeys(item.package for item in self.broken))
        if not packages:
            return ""
        return f" {packages} failed to load; `eventrec list-plugins` says why."

    def names(self, kind: Kind) -> list[str]:
        return [item.component.name for item in self.installed if item.component.kind == kind]

    def offers(self, kind: Kind, name: str) -> list[Installed]:
        return [
            item
            for item in self.installed
            if item.component.kind == kind and _family(item.component.name) == _family(name)
        ]

    def find(self, kind: Kind, name: str) -> Installed:
        matches = self.offers(kind, name)
        if not matches:
            raise UsageError(f"{unknown(kind, name, self.names(kind))}{self.hint()}")
        if len(matches) > 1:
            packages = " and ".join(item.package for item in matches)
            raise EventrecError(f"{packages} both offer the {kind} '{name}'; uninstall one.")
        return matches[0]

    def options(self, kind: Kind, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given options, checked, with the defaults of the rest."""
        return options.checked(self.find(kind, name).load(), name.partition(":")[0], given)

    def create(self, kind: Kind, name: str, given: Mapping[str, Any] | None = None) -> Any:
        _, is_family, member = name.partition(":")  # as in "timm:resnet50"
        settings = self.options(kind, name, given or {})
        try:
            cls = self.find(kind, name).load()
            return cls(member, **settings) if is_family else cls(**settings)
        except ValueError as error:
            raise UsageError(f"The {kind} '{name}' refuses its options: {reason(error)}.") from None


def _family(name: str) -> tuple[str, str]:
    """Equal for "timm:NAME" and "timm:resnet50", but not for a plain "timm"."""
    family, colon, _ = name.partition(":")
    return family, colon


@cache
def registry() -> Registry:
    found = Registry()
    for entry_point in sorted(entry_points(group="eventrec"), key=lambda item: item.name):
        found.add(entry_point)
    return found
