"""Learning "none" as one more class, from negative prompts, background and unlabelled photos."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import UNLABELLED, Examples, State
from eventrec_classifiers.none import evidence, prevalence
from eventrec_classifiers.none.archive import Ridge
from eventrec_classifiers.none.correction import fit_correction
from eventrec_classifiers.none.prompts import Prompts

MOST_LABELLED = 2000  # rows that are compared with the archive, shared among the events
FEWEST_PROMPTS = 30  # for a photo's profile to mean something
_PROFILE, _CONTRAST, _BIAS = map(evidence.Weights._fields.index, ("profile", "contrast", "bias"))


class OpenSet:
    """An event's logit is a weighted sum of its evidence, and the logit of none is 0.

    People's answers add a linear correction.
    """

    def __init__(self, negative_prompts: Sequence[str], synonym: float, margin_offset: float):
        self.negative_prompts = negative_prompts
        self.synonym, self.margin_offset = synonym, margin_offset
        self.state: State = {}

    def fit(self, examples: Examples) -> Self:
        members = _members(examples)
        photos = members.sum(0)
        self.state = {
            "contrast_weight": torch.zeros(len(photos), sum(examples.rows.widths)),
            "contrast_bias": torch.zeros(len(photos)),
            "separation": torch.zeros(len(photos)),
        }
        trust = self._read_names(examples, members)
        self._weigh(trust, photos, archive=0)
        names_help = bool(trust[photos > 0].any() if photos.any() else trust.any())
        others = len(members) - int(photos.sum())
        # Answers make no background class, so their photos of none can only be learned here.
        can_contrast = (
            others > 0 if examples.ruled_out is not None else UNLABELLED in examples.labels
        )
        thinned, contrast = _thinned(examples), None
        if names_help and photos.any() and others:
            share = others / (others + evidence.HALF_ARCHIVE)
            contrast = self._learn_archive(thinned, photos, trust, share)
        elif photos.any() and can_contrast:
            contrast = self._learn_archive(thinned, photos, trust, share=1)
        elif not names_help:
            self.state = {}  # any background photos are left to the main classifier
        if self.state and thinned.ruled_out is not None:
            logits = self._held_out_logits(thinned, contrast)
            weight, bias = fit_correction(thinned, thinned.ruled_out, logits)
            self.state |= {"correction_weight": weight, "correction_bias": bias}
        return self

    @property
    def chooses_event(self) -> bool:
        return "correction_weight" in self.state

    def scores(self, vectors: Tensor) -> Tensor:
        logits = self._logits(self._evidence(vectors))
        if "correction_weight" in self.state:
            logits += self._linear("correction", vectors)
        return F.pad(logits, (0, 1))

    def _linear(self, name: str, vectors: Tensor) -> Tensor:
        return vectors @ self.state[f"{name}_weight"].T + self.state[f"{name}_bias"]

    def _prompts(self) -> Prompts:
        return Prompts(*(self.state[field.name] for field in fields(Prompts)))

    def _evidence(self, vectors: Tensor) -> Tensor:
        """(B, K, 6), in the order of `evidence.Weights`."""
        contrast = self._linear("contrast", vectors)
        margin = profile = nearness = torch.zeros_like(contrast)
        if "negatives" in self.state:
            margin, profiles = self._prompts().margins_and_profiles(vectors)
            profile = profiles @ self.state["profiles"].T
            nearness = self._linear("nearness", vectors)
        separation = self.state["separation"].expand_as(contrast)
        each = (margin, profile, nearness, contrast, separation, torch.ones_like(contrast))
        return torch.stack(each, dim=2)

    def _logits(self, found: Tensor) -> Tensor:
        return (found * self.state["weights"]).sum(2)

    def _held_out_logits(self, examples: Examples, contrast: Tensor | None) -> Tensor:
        """(N, K): each row's logits, as if it had been left out of the evidence."""
        found = torch.cat([self._evidence(block) for block in examples.rows.blocks()])
        if contrast is not None:
            found[:, :, _CONTRAST] = contrast
        members = _members(examples)
        rows, events = members.nonzero().unbind(1)
        if "negatives" in self.state and len(rows):
            own = examples.rows.take(rows.tolist()).matrix()
            sums, photos = members[rows].T @ own, members.sum(0)[events, None]
            # An event's only photo has no others to be compared with, so it keeps its evidence.
            rest = torch.where(photos > 1, (sums[events] - own) / (photos - 1), own)
            profiles = self._prompts().profiles
            found[rows, events, _PROFILE] = (profiles(own) * profiles(rest)).sum(1)
        return self._logits(found)

    def _read_names(self, examples: Examples, members: Tensor) -> Tensor:
        """Keep the prompts and each event's mean photo. Gives the trust in each name (K,)."""
        photos, texts, negatives = members.sum(0), examples.texts, examples.negative_texts
        if texts is None or negatives is None or not len(negatives):
            return torch.zeros_like(photos)
        scale = examples.logit_scale
        prompts = Prompts.make(texts, negatives, scale, self.synonym, self.margin_offset)
        if not prompts.usable.any():
            return torch.zeros_like(photos)
        shares = members / photos.clamp(min=1)
        means = examples.rows.combine(shares.T)
        own, total, squares = torch.zeros(3, len(photos))
        start = 0
        for block in examples.rows.blocks():
            part = shares[start : start + len(block)]
            margins = prompts.margins(block)
            own += (part * margins).sum(0)
            total += part.sum(1) @ margins
            squares += block.square().sum(1) @ part
            start += len(block)
        self.state |= vars(prompts) | _nearness(means, squares, photos)
        self.state["profiles"] = prompts.profiles(means)
        return evidence.trust_in_names(examples.events, own, total, photos)

    def _weigh(self, trust: Tensor, photos: Tensor, archive: float) -> None:
        table = evidence.table(profiles=len(self.state.get("negatives", ())) >= FEWEST_PROMPTS)
        self.state["weights"] = evidence.shares(trust, photos, archive) @ table

    def _learn_archive(
        self, examples: Examples, photos: Tensor, trust: Tensor, share: float
    ) -> Tensor:
        """Contrast each event with the other photos, after guessing which of those show it.

        `photos` (K,) counts each event's rows before thinning. Gives the held-out contrasts.
        """
        members, unlabelled = _members(examples), examples.labels == UNLABELLED
        ridge = Ridge(examples.rows, members)

        by_name = torch.cat([self.scores(block)[:, :-1] for block in examples.rows.blocks()])
        crude = ridge.crude_contrast().held_out
        slope, biases = prevalence.fit_line(crude, members)
        guesses = torch.where(trust > 0, by_name, slope * crude + biases)
        likely = torch.zeros_like(members)
        likely[unlabelled] = prevalence.probabilities(guesses[unlabelled])
        if examples.ruled_out is not None:
            likely[examples.ruled_out] = 0
        # Where the events are as rare as usual, wrong guesses do as much harm as their photos.
        belief = 1 - 0.5 / prevalence.excess(likely[unlabelled])

        contrast = ridge.contrast(members + belief * likely, likely)
        # Few photos measure their separation badly, so it is drawn towards that of all events.
        sums = photos * contrast.separation
        separation = (sums + 2 * sums.sum() / photos.sum()) / (photos + 2)
        self.state["separation"] = separation.clamp(min=0)
        self.state |= {"contrast_weight": contrast.weight, "contrast_bias": contrast.bias}

        self._weigh(trust, photos, share)
        slope, biases = prevalence.softened(*prevalence.fit_line(contrast.held_out, members))
        self.state["weights"][:, _CONTRAST] += (1 - trust) * share * slope
        self.state["weights"][:, _BIAS] += (1 - trust) * share * biases
        return contrast.held_out


def _members(examples: Examples) -> Tensor:
    """(N, K): 1 where a row is labelled as the event."""
    return (examples.labels[:, None] == torch.arange(len(examples.events))).float()


def _thinned(examples: Examples) -> Examples:
    """With no more labelled rows than the comparison with an archive needs."""
    labels, events = examples.labels, len(examples.events)
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(examples.seed))
    most = dict.fromkeys(range(events), max(10, MOST_LABELLED // events))
    most |= {events: MOST_LABELLED, UNLABELLED: len(labels)}
    kept = torch.cat([order[labels[order] == label][:count] for label, count in most.items()])
    kept = kept.sort().values
    rows, ruled_out = examples.rows.take(kept.tolist()), examples.ruled_out
    ruled_out = None if ruled_out is None else ruled_out[kept]
    return replace(examples, rows=rows, labels=labels[kept], ruled_out=ruled_out)


def _nearness(means: Tensor, squares: Tensor, photos: Tensor) -> State:
    """A linear score that is 0 half-way from the mean of all events to an event's own mean.

    `squares` (K,) has the mean squared length of each event's rows.
    """
    shares = F.normalize((photos > 0).float(), p=1, dim=0)
    centre = shares @ means
    variance = (shares @ squares - centre.square().sum()).clamp(min=1e-6)
    weight = evidence.reliance(photos)[:, None] * (means - centre) / variance
    return {"nearness_weight": weight, "nearness_bias": -(weight * (means + centre) / 2).sum(1)}
