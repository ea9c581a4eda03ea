"""What the page changes in the library: answers and events."""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from eventrec.errors import UsageError, listed, unknown
from eventrec.library.answers import Answers, Statement
from eventrec.library.editing import event_name, renaming
from eventrec.review.collection import Collection
from eventrec.review.desk import Desk
from eventrec.review.reading import Json
from eventrec.review.session import NotFound
from eventrec.terminal import counted
from eventrec.words.lists import class_name

Name = Annotated[str, msgspec.Meta(max_length=200)]
Text = Annotated[str, msgspec.Meta(max_length=2000)]
_WORDS = {"is": "{}", "also": "also {}", "not": "not {}", "none": "none", "clear": "cleared"}


class Selection(msgspec.Struct, kw_only=True):
    photos: list[int] = []
    occasions: list[int] = []  # a photo of each

    def of(self, collection: Collection) -> list[int]:
        """Each photo once. All of them must be under review."""
        if any(photo not in collection.rows for photo in self.photos + self.occasions):
            raise NotFound("A photo is no longer among those under review; load the page again.")
        groups = (collection.occasions[collection.occasion_of[p]] for p in self.occasions)
        members = [collection.photos[row] for group in groups for row in group]
        return list(dict.fromkeys(self.photos + members))


class GivenAnswer(Selection):
    kind: Literal["is", "also", "not", "none", "clear"]
    event: Name | None = None


class GivenAnswers(msgspec.Struct):
    answers: list[GivenAnswer]


class EventChange(msgspec.Struct):
    do: Literal["add", "rename", "describe", "drop"]
    name: Name
    to: Name = ""
    descriptions: Annotated[list[Text], msgspec.Meta(max_length=100)] = []


class Undoing(msgspec.Struct):
    action: Annotated[int, msgspec.Meta(ge=0, le=2**62)]
    undone: bool


def answer(desk: Desk, request: GivenAnswers) -> Json:
    chosen = [(given, given.of(desk.collection)) for given in request.answers]

    def statements(answers: Answers) -> list[Statement]:
        return [each for given, photos in chosen for each in _statements(given, photos, answers)]

    words = dict.fromkeys(_WORDS[given.kind].format(given.event) for given in request.answers)
    action = desk.say(listed(words, 4), statements)
    photos = {photo for _, photos in chosen for photo in photos}
    return {"action": action, "photos": len(photos), "revision": desk.said().revision}


def _statements(given: GivenAnswer, photos: list[int], answers: Answers) -> Iterator[Statement]:
    if given.kind in ("none", "clear"):
        known = tuple(answers.events) if given.kind == "none" else ()
        return (Statement(given.kind, photo, texts=known) for photo in photos)
    event = answers.event(event_name(given.event or ""))
    return (Statement(given.kind, photo, event) for photo in photos)


def undo(desk: Desk, request: Undoing) -> Json:
    desk.undo(request.action, request.undone)
    return {"revision": desk.said().revision}


def change_event(desk: Desk, change: EventChange) -> Json:
    name = event_name(change.name)
    texts = tuple(filter(None, map(class_name, change.descriptions)))

    def statements(answers: Answers) -> list[Statement]:
        event = answers.event(name)
        if change.do == "add":
            if answers.knows(name):
                return []
            return [Statement("name", event=name), Statement("describe", event=name, texts=texts)]
        if change.do == "rename":
            return [renaming(answers, name, change.to)]
        if event not in answers.events:
            raise unknown("event", name, answers.events)
        if change.do == "drop" and (
            shown := sum(event in a.events for a in answers.photos.values())
        ):
            raise UsageError(
                f"People have given {event} to {counted(shown, 'photo')}; merge it into another "
                "event, or clear those answers first."
            )
        return [Statement(change.do, event=event, texts=texts)]

    source = f"{change.do} {name}" + (f" to {change.to}" if change.do == "rename" else "")
    action = desk.say(source, statements)
    return {"action": action, "name": desk.said().answers.event(name)}
