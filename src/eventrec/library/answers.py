"""What people have said of photos and events, and what that adds up to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from eventrec.words.lists import Described
from eventrec.words.names import name_key

Kind = Literal[
    "is",  # the photo shows the event, and no other
    "also",  # it shows the event, beside those that it has
    "not",  # it doesn't show the event
    "none",  # it shows none of the events in `texts`
    "clear",  # the answers about it are taken back
    "name",  # the event exists
    "describe",  # `texts` describe the event
    "rename",  # the event is now `texts[0]`; if that exists, the two merge
    "drop",  # the event is no longer looked for
]


class Statement(NamedTuple):
    kind: Kind
    photo: int | None = None
    event: str = ""
    texts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Answer:
    """All that is known of one photo."""

    events: tuple[str, ...] = ()
    rejected: frozenset[str] = frozenset()
    none: bool = False  # of `rejected`; or of any event, if none was known when it was said

    def rules_out(self, event: str) -> bool:
        """A person who gives a photo its events has ruled out the others."""
        if self.events:
            return event not in self.events
        return event in self.rejected or (self.none and not self.rejected)

    def settles(self, event: str) -> bool:
        return event in self.events or self.rules_out(event)


UNANSWERED = Answer()


class Answers:
    """The sum of some statements. Events are told apart as `name_key` does it."""

    def __init__(self) -> None:
        self.photos: dict[int, Answer] = {}
        self.events: Described = {}
        self._spellings: dict[str, str] = {}  # by key
        self._new_names: dict[str, str] = {}  # of renamed events, by the old name's key
        self._shared: dict[Answer, Answer] = {}  # most photos have one of a few answers

    def copy(self) -> Answers:
        other = Answers()
        vars(other).update({name: dict(table) for name, table in vars(self).items()})
        return other

    def knows(self, name: str) -> bool:
        """Whether an event has this name now."""
        return self._spellings.get(name_key(name)) in self.events

    def of(self, photo: int) -> Answer:
        return self.photos.get(photo, UNANSWERED)

    def renamed(self, name: str) -> str:
        """The name that a person changed it to, or else the name as it is."""
        return self._new_names.get(name_key(name), name)

    def event(self, name: str) -> str:
        """The event that a name means, as the answers spell it."""
        name = self.renamed(name)
        return self._spellings.get(name_key(name), name)

    def naming(self, names: Described) -> list[Statement]:
        """The statements that would make these events and descriptions known."""
        statements = []
        for name, descriptions in names.items():
            event = self.event(name)
            if event not in self.events:
                statements.append(Statement("name", event=event))
            if descriptions and descriptions != self.events.get(event):
                statements.append(Statement("describe", event=event, texts=tuple(descriptions)))
        return statements

    def apply(self, statement: Statement) -> None:
        kind, photo, name, texts = statement
        if photo is not None:
            answer = self._after(self.of(photo), statement)
            self.photos[photo] = self._shared.setdefault(answer, answer)
            if answer == UNANSWERED:
                del self.photos[photo]
        elif kind == "name":
            self._new_names.pop(name_key(name), None)
            self._know(name)
        elif kind == "describe":
            self.events[self._know(name)] = list(texts)
        elif kind == "rename":
            self._rename(self._know(name), texts[0])
        elif kind == "drop":
            self.events.pop(self.event(name), None)

    def _know(self, name: str) -> str:
        if name in self.events:
            return name
        event = self._spelt(name)
        self.events.setdefault(event, [])
        return event

    def _spelt(self, name: str) -> str:
        """The first spelling of an event is the one that stays."""
        event = self._spellings[name_key(self.event(name))] = self.event(name)
        return event

    def _after(self, answer: Answer, statement: Statement) -> Answer:
        if statement.kind == "clear":
            return UNANSWERED
        if statement.kind == "none":
            known = [self._spelt(name) for name in statement.texts]
            rejected = answer.rejected.union(known, answer.events) if known else frozenset()
            return Answer((), rejected, none=True)
        event = self._know(statement.event)
        if statement.kind != "not":
            earlier = answer.events if statement.kind == "also" else ()
            return Answer(_each_once([*earlier, event]), answer.rejected - {event})
        if answer.none and answer.rules_out(event):
            return answer
        others = tuple(name for name in answer.events if name != event)
        return replace(answer, events=others, rejected=answer.rejected | {event})

    def _rename(self, old: str, typed: str) -> None:
        order, descriptions = list(self.events), self.events.pop(old)
        del self._spellings[name_key(old)]
        self._new_names.pop(name_key(typed), None)
        new = self._know(typed)
        self.events[new] = list(_each_once(self.events[new] + descriptions))
        if new not in order or new == old:  # it keeps its place
            self.events = {n: self.events[n] for n in (new if n == old else n for n in order)}
        self._new_names = {key: new if to == old else to for key, to in self._new_names.items()}
        self._new_names[name_key(old)] = new

        def moved(answer: Answer) -> Answer:
            events = _each_once(new if name == old else name for name in answer.events)
            rejected = frozenset(new if name == old else name for name in answer.rejected)
            return Answer(events, rejected.difference(events), answer.none)

        changed = {answer: moved(answer) for answer in set(self.photos.values())}
        self.photos = {photo: changed[answer] for photo, answer in self.photos.items()}


def _each_once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
