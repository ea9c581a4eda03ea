"""Exact searches by faiss, on the GPU that the last job opened. Importing this loads nothing.

Only this module may import faiss, and only on Linux. On macOS and Windows its OpenMP library and
torch's crash the process.
"""

import sys
import threading
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from eventrec.terminal import log

if TYPE_CHECKING:
    from torch import Tensor

GENERATIONS = range(7, 10)  # of compute capability. faiss ends the process on any other GPU
MOST_RESULTS = 2048  # faiss's limit
# With fewer queries or multiplications, copying to the GPU takes longer than a search on the CPU.
FEWEST_QUERIES, LEAST_WORK = 64, 2**30
MEMORY = 2**28  # bytes for each of the queries, the rows and faiss's own work

_in_use = threading.Lock()
_gpu: int | None = None


def use_gpu(number: int | None) -> None:
    """None leaves searches to the CPU."""
    import torch

    global _gpu
    suits = number is not None and torch.cuda.get_device_capability(number)[0] in GENERATIONS
    _gpu = number if suits and sys.platform == "linux" else None


def search(
    queries: Tensor, known: Tensor, count: int, by: Literal["product", "distance"]
) -> tuple[Tensor, Tensor] | None:
    """Each query's best values and their rows, both (Q, count). None if the CPU should do it."""
    import torch

    is_large = len(queries) >= FEWEST_QUERIES and len(queries) * known.numel() >= LEAST_WORK
    if not (is_large and count <= MOST_RESULTS and known.dtype == torch.float32):
        return None
    with _in_use:
        if _gpu is None:
            return None
        try:
            import faiss

            resources = _resources()
            values, rows = faiss.knn_gpu(
                resources,
                queries.contiguous().numpy(),
                known.contiguous().numpy(),
                count,
                metric=faiss.METRIC_INNER_PRODUCT if by == "product" else faiss.METRIC_L2,
                device=_gpu,
                vectorsMemoryLimit=MEMORY,
                queriesMemoryLimit=MEMORY,
            )
        except (ImportError, RuntimeError) as error:  # it was removed, or the GPU has no room
            log.debug("Searching on the CPU, as faiss failed: %s", error)
            use_gpu(None)
            return None
    return torch.from_numpy(values), torch.from_numpy(rows)


@cache
def _resources() -> Any:
    import faiss

    if not faiss.get_num_gpus():
        raise RuntimeError("this build of it sees no GPU")
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(MEMORY)
    return resources
