"""Giving a model of format 2 a score for "none", from its prompts or its threshold."""

import io
from collections.abc import Sequence
from dataclasses import replace

import torch

from eventrec.inference.text import logit_scale
from eventrec.model.head import Head, groups_of
from eventrec.model.none import TextRows, fit_none
from eventrec.model.pipeline import Pipeline
from eventrec.model.rows import FileRows
from eventrec.plugin import State
from eventrec.tensors import inside


def with_gates(head: Head, pipeline: Pipeline, classes: Sequence[str], tensors: State) -> Head:
    """Where the names were a help, their prompts teach none. Else the threshold is its score."""
    classifiers, none_classifiers = list(head.classifiers), list(head.none_classifiers)
    for number, group in enumerate(groups_of(head.recipe)):
        gate = inside(f"gates.{number}", tensors)
        if len(gate.get("others", ())) and gate["text_weight"] > 0:
            scales = [logit_scale(pipeline.streams[stream].backbone) for stream in group.streams]
            length = gate["own"][0].square().sum()  # the gate's texts were divided by theirs
            texts = TextRows(gate["own"] / length, gate["others"] / length, max(scales))
            rows = FileRows(io.BytesIO(), [head.widths[stream] for stream in group.streams])
            labels = torch.empty(0, dtype=torch.int64)
            none_classifiers[number] = fit_none(
                head.recipe, rows, labels, classes, head.background, texts, seed=0
            )
        elif "threshold" in gate:
            classifiers[number] = replace(classifiers[number], none_score=float(gate["threshold"]))
    return replace(head, classifiers=classifiers, none_classifiers=none_classifiers)
