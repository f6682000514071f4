"""Keep other cores busy while a command writes its results, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import Any, TypeVar

T = TypeVar("T")


def in_threads(
    function: Callable[..., T], calls: Iterable[tuple[Any, ...]], jobs: int | None
) -> Iterator[T]:
    jobs = jobs or os.cpu_count() or 1
    waiting: deque[Future[T]] = deque()
    with ThreadPoolExecutor(jobs) as pool:
        for arguments in calls:
            waiting.append(pool.submit(function, *arguments))
            if len(waiting) > 2 * jobs:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Make the next items while the caller works on this one. No item may be None."""
    for item in in_threads(next, repeat((items, None)), jobs=1):
        if item is None:
            return
        yield item
