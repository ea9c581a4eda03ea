"""Decoding in threads, ahead of the network."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def prefetched[Job, Result](
    load: Callable[[Job], Result], jobs: Iterable[Job], lead: int = 0
) -> Iterator[Result]:
    """`load` over the jobs, in order, a bounded distance (at least `lead`) ahead of the caller."""
    workers = min(16, os.cpu_count() or 1)
    ahead: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for job in jobs:
            ahead.append(pool.submit(load, job))
            if len(ahead) > max(lead, 4 * workers):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
