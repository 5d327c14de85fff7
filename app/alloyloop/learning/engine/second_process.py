"""Share a long job with a second core. Threads would not do: small fits hold Python's lock.

A process pool is not used because it cannot end a call that has begun.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

_POLL_S = 0.02

R = TypeVar("R")


@contextmanager
def shared_with_second_process(
    calls: Sequence[Callable[[], R]], report: Callable[[float], object], reserved: int = 0
) -> Iterator[Callable[[], list[R]]]:
    """Start a process on the calls, which are pickled. Gives a function that finishes them.

    That process works from the first call on, and this one from the last back, until they meet.
    The first `reserved` are left to the other. If it dies or a call fails there, this one does
    the rest, so an error is raised here. `report` gets the share that is done, and may raise to
    cancel. The other process ends at once when the block is left or the worker dies.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(theirs,), daemon=True)
    pickled, from_first = pickle.dumps(calls), list[R]()

    def collect() -> None:
        with suppress(EOFError, OSError):
            ours.send_bytes(pickled)
            while True:
                from_first.append(ours.recv())

    def finish() -> list[R]:
        from_last: list[R] = []
        while (left := len(calls) - len(from_last)) > (done := len(from_first)):
            report((done + len(from_last)) / len(calls))
            if left <= reserved and collector.is_alive():
                collector.join(_POLL_S)
            else:
                from_last.append(calls[left - 1]())
        return from_first[:left] + from_last[::-1]

    collector = threading.Thread(target=collect, daemon=True)
    with ours:
        with theirs:
            process.start()
        collector.start()
        try:
            yield finish
        finally:
            process.kill()
            process.join()
            collector.join()


def _run(pipe: Connection) -> None:
    gc.set_threshold(100_000)  # so that it does not walk each library again as more are loaded
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the worker
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(Exception):  # the worker makes the call again, and reports its error
        for call in pipe.recv():
            pipe.send(call())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
