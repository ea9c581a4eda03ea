"""Finding near-duplicates without a network, from grey thumbnails of 32 x 32.

A photo is described by its low DCT frequencies, as in a perceptual hash. The lowest 6 x 6 (the
coarse pattern) find each photo's candidates. A pair matches if some crop of one photo has the
same 12 x 12 (the fine pattern) as the other. That survives resizing, compression, and changes of
tone and colour.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from PIL import Image
from scipy.sparse import coo_array, csgraph
from torch import Tensor
from torch.nn import functional as F

from eventrec.neighbours import CellIndex, nearest

SIDE = 32
CANDIDATES = 6  # nearest neighbours of each view of a photo
PROMISING = 0.7  # the least cosine between a candidate's coarse pattern and the photo's
CUT = 0.2  # the most that a crop takes from each side
# A quick pass, then a thorough one: how many crops of each side it tries, and the least cosine
# between fine patterns that a pair needs.
PASSES = ((4, 0.6), (9, 0.85))
EXACT_UP_TO = 10_000  # photos; more are searched through an index
_FAINT = 0.02  # a pattern below this is noise on a blank photo


def sketch(photo: Image.Image) -> bytes:
    return photo.convert("L").resize((SIDE, SIDE), Image.Resampling.HAMMING).tobytes()


def families(sketches: bytes | bytearray) -> list[int]:
    """A group number for each of the concatenated sketches.

    Sketches that match, directly or through others, have the same number.
    """
    pixels = np.frombuffer(sketches, f"V{SIDE * SIDE}")
    distinct, places = np.unique(pixels, return_inverse=True)
    grey = torch.from_numpy(distinct.view(np.uint8).reshape(-1, SIDE, SIDE))
    ends = torch.cat([*_matches(grey)]).T.numpy()
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(grey),) * 2)
    numbers = csgraph.connected_components(graph, directed=False)[1][places]
    # A blank photo gets a group of its own, even if another's sketch is equal.
    blank = ~_patterns(grey, 0).any(1).numpy()[places]
    found: list[int] = np.where(blank, len(grey) + np.arange(len(places)), numbers).tolist()
    return found


def _matches(grey: Tensor) -> Iterator[Tensor]:
    """The matching pairs of indices (P, 2): first as the photos are, then with one mirrored."""
    whole = _patterns(grey, 0)
    index = CellIndex(whole) if len(whole) > EXACT_UP_TO else None
    for mirrored, cuts in ((False, (0, 0.08)), (True, (0,))):
        seen = grey.flip(2) if mirrored else grey
        found = [_candidates(_patterns(seen, cut), whole, index) for cut in cuts]
        pairs = torch.cat(found).sort(1).values.unique(dim=0)
        for steps, least in PASSES:
            crops = torch.linspace(0, CUT, steps).tolist()
            spans = torch.stack([_waves(a, 1 - b, range(1, 13)) for a in crops for b in crops])
            # Filled in place, since many small result tensors would fragment the heap.
            cosines = torch.empty(len(pairs))
            for block, out in zip(pairs.split(64), cosines.split(64), strict=True):
                a, b = seen[block[:, 0]].float(), grey[block[:, 1]].float()
                torch.maximum(_best_crop(a, b, spans), _best_crop(b, a, spans), out=out)
            pairs = pairs[cosines >= least]
        yield pairs


def _waves(start: float, end: float, frequencies: range) -> Tensor:
    """(F, SIDE): the DCT basis for the part of an axis from `start` to `end`, both from 0 to 1.

    Higher frequencies get more weight, since they are weaker in photos.
    """
    edges = ((torch.arange(SIDE + 1) / SIDE - start) / (end - start)).clamp(0, 1)
    each = torch.tensor(frequencies)[:, None]
    return (math.pi * each * edges).sin().diff() / (math.pi * each.sqrt())


def _patterns(grey: Tensor, cut: float) -> Tensor:
    """(N, 36): the coarse patterns after `cut` is cropped from each side. Unit length, or zero."""
    waves = _waves(cut, 1 - cut, range(1, 7))
    found = torch.cat([(waves @ block.float() @ waves.T).flatten(1) for block in grey.split(4096)])
    return F.normalize(found) * (found.square().mean(1, keepdim=True).sqrt() > _FAINT)


def _candidates(queries: Tensor, known: Tensor, index: CellIndex | None) -> Tensor:
    """(P, 2): pairs of a query's index and the index of a near neighbour among `known`."""
    if index:
        cosines, rows = index.nearest(queries, CANDIDATES)
    else:
        cosines, rows = nearest(queries, known, CANDIDATES)
    own = torch.arange(len(queries))[:, None].expand_as(rows)
    return torch.stack([own, rows], 2)[(cosines >= PROMISING) & (own != rows)]


def _best_crop(a: Tensor, b: Tensor, spans: Tensor) -> Tensor:
    """(P,): the best cosine of any crop of `a` with `b`. `spans` (S, F, SIDE) serve each axis."""
    rows = torch.einsum("sfy,pyx->psfx", spans, a)
    target = spans[0] @ b @ spans[0].T
    target = F.normalize(target.flatten(1)).view_as(target)
    products = rows.flatten(2) @ torch.einsum("pfg,tgx->pfxt", target, spans).flatten(1, 2)
    energies = (rows.mT @ rows).flatten(2) @ (spans.mT @ spans).flatten(1).T
    return (products * energies.clamp(min=1e-6).rsqrt()).amax((1, 2))
