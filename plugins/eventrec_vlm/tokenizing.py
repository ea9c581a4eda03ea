"""From texts to the numbers of their tokens, (B, N)."""

import importlib.util
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from eventrec_vlm.loading import LOADING

Tokenizer = Callable[[Sequence[str]], Tensor]


def gemma_tokenizer(model: Path, length: int) -> Tokenizer:
    """SigLIP 2's. This form of it loads twenty times as fast as the one that transformers reads."""
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.read_bytes())

    def tokenize(texts: Sequence[str]) -> Tensor:
        rows = ([*pieces.encode(text.lower())[: length - 1], pieces.eos_id()] for text in texts)
        return torch.tensor([row + [pieces.pad_id()] * (length - len(row)) for row in rows])

    return tokenize


def transformers_tokenizer(folder: Path, length: int) -> Tokenizer:
    """For any SigLIP, all of which were trained on lower case."""
    with LOADING:
        from transformers import AutoTokenizer
        from transformers.utils import logging

        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()  # it warns of its own default configuration
        try:
            tokenizer: Any = AutoTokenizer.from_pretrained(folder, local_files_only=True)
        finally:
            logging.set_verbosity(verbosity)

    def tokenize(texts: Sequence[str]) -> Tensor:
        ids: Tensor = tokenizer(
            [text.lower() for text in texts],
            padding="max_length",
            padding_side="right",
            truncation=True,
            max_length=length,
            return_tensors="pt",
        )["input_ids"]
        return ids

    return tokenize


@cache
def clip_tokenizer() -> Any:
    """open_clip's, from its own file: the whole package takes seconds to import."""
    package: Any = importlib.util.find_spec("open_clip")
    file = Path(package.origin).with_name("tokenizer.py")
    spec: Any = importlib.util.spec_from_file_location("open_clip_tokenizer", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.SimpleTokenizer()


def is_english(text: str) -> bool:
    """Whether most of its letters are in words that CLIP has tokens for."""
    tokenizer = clip_tokenizer()

    def is_known(word: str) -> bool:
        stem = re.sub(r"(s|es|ists?|ers?|ing|ed)$", "", word)
        stems = [stem]
        if word.endswith("ing"):  # as in "racing" and "running"
            stems += [f"{stem}e", re.sub(r"(.)\1$", r"\1", stem)]
        most = 2 if word.endswith("ics") else 1
        has_known_stem = any(len(tokenizer.encode(each)) == 1 for each in stems)
        return has_known_stem or len(tokenizer.encode(word)) <= most

    words = re.findall(r"[^\W\d_]+", text.lower())
    known = [word for word in words if word.isascii() and is_known(word)]
    return len("".join(known)) > 2 / 3 * len("".join(words))
