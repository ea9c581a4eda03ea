"""python scripts/prepare_screen.py: lets clip-b32 screen for names that only siglip2 can read.

It adds a translation between their embeddings to the file that prepare.py made for clip-b32.
"""

import random
import re

from eventrec.fitting.translation import prepare_translation
from eventrec.words.lists import builtin
from eventrec.words.names import PROMPTS
from eventrec_vlm.tokenizing import clip_tokenizer

WORDS, PHRASES = 8000, 7000

# The vocabulary has the commonest words first.
words = [
    found[1]
    for token in clip_tokenizer().encoder
    if (found := re.fullmatch(r"([a-z]{4,})</w>", token))
]
draw = random.Random(0)
phrases = [" ".join(draw.sample(words[:WORDS], draw.choice((1, 2, 2)))) for _ in range(PHRASES)]
phrases += [
    name.lower() for kind in ("events", "festivals", "objects", "scenes") for name in builtin(kind)
]
texts = [draw.choice(PROMPTS).format(phrase) for phrase in phrases]
print(prepare_translation("siglip2", "clip-b32", texts))
