"""Walking through folders: which are entered, and under which name."""

import os
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from eventrec.errors import reason
from eventrec.photos.foreign import has_foreign_contents, has_foreign_name, is_session_bin
from eventrec.photos.left_out import LeftOut

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}


def is_hidden(name: str) -> bool:
    return name[0] == "." or name.lower() in _SYSTEM_NAMES


class Walk:
    """One pass through some folders, in a fixed order, that enters each folder once.

    Links are followed, but a folder that can be reached in several ways is read under its real
    name, else through the link that is nearest the top. In a labelled set that name is its class.
    """

    def __init__(self, roots: Sequence[Path], wanted: Callable[[str], bool], left_out: LeftOut):
        """`wanted` is asked once about the name of each file."""
        self._wanted, self._left_out = wanted, left_out
        self._entered: set[Path] = set()
        self._named = {_real(root) for root in roots}
        # The real path of each root and of each link that is followed, with the name it goes by.
        self._tops: dict[Path, Path] = {}
        for root in roots:
            if not root.is_symlink():
                self._tops.setdefault(_real(root), root)
        self._claim([root for root in roots if root.is_symlink()])

    def files(self, root: Path) -> Iterator[str]:
        """As strings, since making a Path takes longer than finding a file does."""
        real = _real(root)
        if self._tops.get(real) == root:
            yield from self._visit(root, real, set(real.parents))

    def _visit(self, folder: Path, real: Path, above: set[Path]) -> Iterator[str]:
        if real in self._entered:
            return
        self._entered.add(real)
        try:
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=attrgetter("name"))
        except OSError as error:
            self._left_out.skip(folder, reason(error))
            return
        names = {entry.name.lower() for entry in entries}
        if real not in self._named and has_foreign_contents(real.name, names):
            self._left_out.foreign.add(folder)
            return
        links = {entry.name for entry in entries if entry.is_symlink()}
        # For a link that leads nowhere, `entry.is_dir` may raise and `isdir` doesn't.
        folders = [e.name for e in entries if (os.path.isdir(e) if e.name in links else e.is_dir())]
        inner = self._choose(folder, real, folders, names, above) if folders else {}
        not_files = set(folders)
        for entry in entries:
            name = entry.name
            if name in inner:
                yield from self._visit(folder / name, inner[name], above)
            elif name not in not_files and not is_hidden(name):
                is_there = name not in links or leads_somewhere(entry.path, self._left_out)
                if is_there and self._wanted(name):
                    yield entry.path

    def _choose(
        self, parent: Path, real: Path, folders: list[str], beside: set[str], above: set[Path]
    ) -> dict[str, Path]:
        """The subfolders to enter from here, each with its real path."""
        targets, links = {}, []
        for name in folders:
            path = parent / name
            # Resolving takes a system call for each folder of the path.
            target = _real(path) if os.name == "nt" or path.is_symlink() else real / name
            is_link = target != real / name  # this holds for Windows's junctions too
            if has_foreign_name(name) or is_session_bin(name, beside):
                if target not in self._named:
                    self._left_out.foreign.add(path)
            elif is_hidden(name):
                continue
            elif not is_link:
                targets[name] = target
            elif target in above or real.is_relative_to(target):
                continue  # a link back up would bring in photos from outside this folder
            elif self._is_in_foreign(target, above):
                self._left_out.foreign.add(path)
            else:
                targets[name] = target
                links.append(path)
        self._claim(links)
        chosen = {}
        for name, target in targets.items():
            path, is_link = parent / name, target != real / name
            if self._tops.get(target, None if is_link else path) == path:
                chosen[name] = target
            elif is_link:
                self._left_out.repeated.add(path)
        return chosen

    def _claim(self, links: list[Path]) -> None:
        """Choose the links to follow: those to folders that nothing chosen so far leads to."""
        # A folder comes before what is in it, and a link before a link to that link.
        for link in sorted(links, key=lambda link: (len(_real(link).parts), _points_at_link(link))):
            if not self._is_reached(real := _real(link)):
                self._tops[real] = link

    def _is_reached(self, real: Path) -> bool:
        for folder in (real, *real.parents):
            if folder in self._tops:
                return True
            if folder.name and (is_hidden(folder.name) or has_foreign_name(folder.name)):
                break
        return False

    def _is_in_foreign(self, real: Path, above: set[Path]) -> bool:
        """A link is no way into a bin or a snapshot, unless the user named a folder in it."""
        for folder in (real, *real.parents):
            if folder in self._named or folder in above:
                break
            if has_foreign_name(folder.name):
                return True
        return False


def leads_somewhere(link: str | Path, left_out: LeftOut) -> bool:
    """Skips and names a link that dangles, loops, or points into an unreadable folder."""
    try:
        os.stat(link)
    except OSError as error:
        left_out.skip(Path(link), f"a link that can't be followed ({reason(error)})")
        return False
    return True


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _points_at_link(link: Path) -> bool:
    return link.is_symlink() and os.path.islink(link.parent / link.readlink())
