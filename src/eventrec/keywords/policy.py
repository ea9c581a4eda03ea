"""Which keywords a photo should have, from a person's answer and a model's guess."""

from collections.abc import Iterable, Mapping, Sequence

from eventrec.library.answers import Answers
from eventrec.photos.metadata.fields import FLAT, Keyword, spell


class Policy:
    """An answer always wins, and a model changes only the keywords of its own events.

    `given` has every event that people have ever given each photo. `parent` is where to file
    events; if it is None they stay where they are, and new ones go under `usual_parent`.
    """

    def __init__(
        self,
        answers: Answers,
        given: Mapping[int, Iterable[str]],
        model_events: Sequence[str],
        parent: Keyword | None,
        usual_parent: Keyword,
    ):
        self._answers, self._given = answers, given
        self._parent, self._usual_parent = parent, usual_parent
        # The model's spellings are used, so that an event doesn't become two keywords.
        self._spellings = {answers.event(name): answers.renamed(name) for name in model_events}
        self._own = {self._event_of(name) for name in model_events}

    def keywords(
        self, photo: int, earlier: int | None, guess: str | None, existing: Sequence[Keyword]
    ) -> list[Keyword]:
        """`earlier` is the photo that had this one's name, and whose sidecar it may have."""
        answer = self._answers.of(photo)
        events = list(answer.events)
        if guess and not events and not answer.rules_out(self._answers.event(guess)):
            events = [self._answers.event(guess)]
        given = [*self._given.get(photo, ()), *self._given.get(earlier or 0, ())]
        not_to_keep = self._own | {self._event_of(name) for name in given}

        parents, others = {}, []
        for *above, name in existing:
            event = self._event_of(name)
            parents[event] = tuple(above)
            if event not in not_to_keep and not answer.settles(event):
                others.append((*above, self._answers.renamed(name)))
        wanted = []
        for event in events:
            parent = parents.get(event, self._usual_parent)
            name = self._spellings.get(event, event)
            wanted.append((*(parent if self._parent is None else self._parent), name))
        return list({spell(k, FLAT): k for k in [*others, *wanted]}.values())

    def _event_of(self, name: str) -> str:
        """Also for a name as a sidecar has it, with control characters escaped."""
        return self._answers.event(spell((name,), FLAT))
