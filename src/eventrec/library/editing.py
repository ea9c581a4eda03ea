"""`labels history`, `undo`, `redo` and `rename`."""

from eventrec.errors import UsageError, unknown
from eventrec.files import StrPath
from eventrec.library.answers import Answers, Statement
from eventrec.library.history import Action, actions, read_answers, record, set_undone
from eventrec.library.importing import NONE_NAMES
from eventrec.library.store import opened
from eventrec.words.lists import class_name
from eventrec.words.names import name_key


def label_history(*, library: StrPath | None = None) -> list[Action]:
    """Every import and other change to the answers, the oldest first."""
    with opened(library, "read") as store:
        return actions(store)


def undo_labels(
    action: int | None = None, *, redo: bool = False, library: StrPath | None = None
) -> Action:
    """Take an action back, or with `redo` restore it. Later actions stay as they are.

    By default it is the last that gave answers; with `redo`, the last that is undone.
    """
    with opened(library, "write") as store, store.transaction():
        known = {each.number: each for each in actions(store)}
        if action is None:
            usable = [n for n, a in known.items() if a.undone == redo and (a.photos or redo)]
            if not usable:
                raise UsageError(f"There is nothing to {'redo' if redo else 'undo'}.")
            action = usable[-1]
        set_undone(store, action, not redo)
        return known[action]._replace(undone=not redo)


def rename_event(old: str, new: str, *, library: StrPath | None = None) -> None:
    """If an event has the new name already, the two merge. The next `tag` changes the keywords."""
    with opened(library, "write") as store, store.transaction():
        record(store, f"rename {old} to {new}", [renaming(read_answers(store), old, new)])


def renaming(answers: Answers, old: str, new: str) -> Statement:
    event = answers.event(class_name(old))
    if event not in answers.events:
        raise unknown("event", old, answers.events)
    return Statement("rename", event=event, texts=(event_name(new),))


def event_name(typed: str) -> str:
    name = class_name(typed)
    if not name_key(name) or name_key(name) in NONE_NAMES:
        raise UsageError(f"'{typed}' can't be an event's name; choose another.")
    return name
