"""`labels from-keywords`: the keywords that people gave their photos, as answers."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from eventrec.errors import EventrecError, UsageError, listed
from eventrec.files import StrPath
from eventrec.library.answers import Answers, Statement
from eventrec.library.history import read_answers, record, said_by
from eventrec.library.importing import NONE_NAMES, Imported
from eventrec.library.locating import needed_photos
from eventrec.library.store import Library, opened
from eventrec.terminal import counted, log
from eventrec.words.lists import Labels, class_name, described
from eventrec.words.names import name_key

SOURCE = "from-keywords"


def labels_from_keywords(
    *, parent: str | None = None, labels: Labels | None = None, library: StrPath | None = None
) -> Imported:
    """Take as answers the keywords under `parent`, or those in `labels`, as of the last scan.

    Keywords that eventrec wrote are left out, and so are those that another answer contradicts.
    """
    if bool(parent) == (labels is not None):
        raise UsageError("Say which keywords are events, with either --parent or --labels.")
    names = {} if labels is None else described(labels)
    with opened(library, "write") as store, store.transaction():
        needed_photos(store)
        answers, earlier = read_answers(store), said_by(store, SOURCE)
        statements = answers.naming(names)
        for statement in statements:
            answers.apply(statement)
        keywords = list(_peoples_keywords(store))
        wanted = {name_key(answers.event(name)) for name in names}
        found = [
            (photo, name)
            for photo, keyword in keywords
            for name in (_below(parent, keyword) if parent else keyword)
            if name_key(name) not in NONE_NAMES
            and (parent or name_key(answers.event(name)) in wanted)
        ]
        if not found:
            raise _none_found(parent or listed(names), keywords)
        counts: Counter[str] = Counter()
        for photo, name in found:
            event = answers.event(name)
            if _is_news(photo, event, answers, earlier):
                statements.append(Statement("also", photo, event))
                answers.apply(statements[-1])
                earlier.apply(statements[-1])
                counts[event] += 1
        action = record(store, SOURCE, statements)
    summary = listed(f"{event} {count:,}" for event, count in counts.most_common())
    log.info(
        "Took %s from keywords%s.",
        counted(counts.total(), "new answer"),
        summary and f": {summary}",
    )
    return Imported(action, len({statement.photo for statement in statements} - {None}))


def _is_news(photo: int, event: str, answers: Answers, earlier: Answers) -> bool:
    answer = answers.of(photo)
    from_keywords = set(map(answers.event, earlier.of(photo).events))
    if event in from_keywords or event in answer.events or event in answer.rejected:
        return False
    return from_keywords.issuperset(answer.events) if answer.events else not answer.rules_out(event)


def _peoples_keywords(library: Library) -> Iterator[tuple[int, list[str]]]:
    ours = defaultdict(set)
    query = "SELECT photo, event FROM written JOIN images ON id = image"
    for photo, name in library.db.execute(query):
        ours[photo].add(name_key(name))
    query = "SELECT photo, keywords FROM files JOIN images ON id = image WHERE NOT missing"
    for photo, keywords in library.db.execute(query):
        for keyword in json.loads(keywords):
            if name_key(keyword[-1]) not in ours.get(photo, ()):
                yield photo, [name for name in map(class_name, keyword) if name]


def _below(parent: str, keyword: Sequence[str]) -> Sequence[str]:
    """The level under `parent`, which may have several levels itself."""
    keys = [name_key(name) for name in keyword]
    for above in ([parent], re.split(r"[|/>]", parent)):
        wanted = [name_key(class_name(name)) for name in above]
        for start in range(len(keys) - len(wanted)):
            if keys[start : start + len(wanted)] == wanted:
                return [keyword[start + len(wanted)]]
    return []


def _none_found(asked: str, keywords: Sequence[tuple[int, list[str]]]) -> EventrecError:
    common = Counter("|".join(keyword) for _, keyword in keywords).most_common(6)
    have = f"the commonest are {listed(name for name, _ in common)}" if common else "there are none"
    return EventrecError(f"No keyword that a person gave matches {asked}; {have}.")
