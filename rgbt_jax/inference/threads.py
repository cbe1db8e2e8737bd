"""Work that goes on beside the network: reading ahead of it, and writing behind it."""

import collections
import contextlib
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

# Enough to even out a slow frame, and few enough to keep memory and a live stream's lag small.
_WAITING = 3


def read_ahead[T](items: Iterator[T]) -> Generator[T]:
    """The same items, none of which may be None. Close it before whatever they come from."""
    thread = ThreadPoolExecutor(1, "rgbt-read")
    try:
        coming = collections.deque(thread.submit(next, items, None) for _ in range(_WAITING))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)


@contextlib.contextmanager
def writing_behind(write: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """Gives a `write` that returns at once. Its calls run in order, and Ctrl-C never cuts one short.

    After a call fails the rest are dropped, and its error is raised here.
    """
    waiting: collections.deque[Future] = collections.deque()
    failed = False

    def run(*arguments: Any) -> None:
        nonlocal failed
        if not failed:
            failed = True
            write(*arguments)
            failed = False

    def submit(*arguments: Any) -> None:
        waiting.append(thread.submit(run, *arguments))
        while waiting and (len(waiting) > _WAITING or waiting[0].done()):
            waiting[0].result()
            waiting.popleft()

    with ThreadPoolExecutor(1, "rgbt-write") as thread:
        try:
            yield submit
        finally:
            for call in waiting:
                call.result()
