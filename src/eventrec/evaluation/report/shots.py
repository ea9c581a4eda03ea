"""The photos in report.html: every mistake, a few hits, and a bounded number of thumbnails."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from eventrec.evaluation.report.outcomes import Outcome
from eventrec.evaluation.report.page import inline_thumbnails
from eventrec.evaluation.scored import NONE
from eventrec.terminal import printable

NO_EVENT = "(none)"
SHOWN, SHOWN_PAIRS = 12, 6  # in each list, before anything is opened


def shots(outcomes: Sequence[Outcome], classes: Sequence[str], most: int) -> dict[str, object]:
    """What scores.js reads. A row refers to its thumbnail by number, so each is stored once."""
    # Wrong labels come before missing ones, which are often most of the mistakes and tell least.
    ranked = sorted(outcomes, key=lambda outcome: (outcome.said == NONE, -outcome.said_score))
    mistakes = [outcome for outcome in ranked if outcome.said != outcome.truth]
    right = [outcome for outcome in ranked if outcome.said == outcome.truth != NONE]
    hits = _earliest(right, _turns(hit.truth for hit in right), SHOWN)
    pairs = Counter((mistake.truth, mistake.said) for mistake in mistakes).most_common()
    of_events = [pair for pair, _ in pairs if NONE not in pair]
    with_none = [pair for pair, _ in pairs if NONE in pair]
    pictured = _pictured(mistakes, {*of_events[:SHOWN_PAIRS], *with_none[:SHOWN_PAIRS]}, most)
    pictures = inline_thumbnails(outcome.path for outcome in hits + pictured)
    numbers = {url: n for n, url in enumerate(dict.fromkeys(filter(None, pictures.values())))}

    def record(outcome: Outcome) -> tuple[object, ...]:
        path, truth, said, true_score, said_score, filed_as = outcome
        picture = numbers.get(pictures.get(path, ""))
        scores = round(true_score, 3), round(said_score, 3)
        return printable(path), truth, said, *scores, printable(filed_as), picture

    return {
        "names": {NONE: NO_EVENT} | dict(enumerate(map(printable, classes))),
        "shown": SHOWN,
        "shownPairs": SHOWN_PAIRS,
        "hits": [record(hit) for hit in hits],
        "mistakes": [record(mistake) for mistake in mistakes],
        "pairs": of_events,
        "pairsWithNone": with_none,
        "thumbnails": list(numbers),
    }


def _pictured(
    mistakes: Sequence[Outcome], top_pairs: set[tuple[int, int]], most: int
) -> list[Outcome]:
    """The lists take turns: each class's missed photos, its wrong labels, and the top pairs."""
    pairs = [(mistake.truth, mistake.said) for mistake in mistakes]
    missed, given = _turns(truth for truth, _ in pairs), _turns(said for _, said in pairs)
    turns = [
        min(as_missed, as_given, in_pair) if pair in top_pairs else min(as_missed, as_given)
        for pair, as_missed, as_given, in_pair in zip(
            pairs, missed, given, _turns(pairs), strict=True
        )
    ]
    turns[:SHOWN] = [0] * len(turns[:SHOWN])  # the page opens with these
    return _earliest(mistakes, turns, most)


def _turns(groups: Iterable[Hashable]) -> list[int]:
    """Each item's place in its own group, from 1."""
    seen: Counter[Hashable] = Counter()
    turns = []
    for group in groups:
        seen[group] += 1
        turns.append(seen[group])
    return turns


def _earliest(outcomes: Sequence[Outcome], turns: Sequence[int], most: int) -> list[Outcome]:
    return [outcomes[n] for n in sorted(range(len(outcomes)), key=turns.__getitem__)[:most]]
