"""Reports errors that a GPU records after its call has returned, such as a bad index.

native/faults.cc has the other side. strew._native is imported as late as possible, because it loads
the system's libstdc++, and a framework may need to bring a newer one.
"""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def check() -> None:
    """Waits for every GPU that Strew has used, and raises an error that one has recorded.

    On a GPU an op returns before it runs. It skips a bad index and applies the rest, and the error
    is raised here or by the next call on any device. If neither comes, the process fails at exit.
    On the CPU each op raises its own errors.

    >>> strew.check()
    """
    if native := sys.modules.get("strew._native"):
        native.check()


@contextmanager
def checked_replays() -> Iterator[None]:
    """Keeps the GPU usable after a bad index in a replayed CUDA graph, and ends with `check`.

    A replay runs no host code that could raise, so elsewhere such an error is a device assert.
    While a block is open, graphs record it as other calls do, whenever they were captured and
    whichever thread replays them.

    >>> with strew.checked_replays():
    ...     pass  # graph.replay()
    """
    from strew import _native

    _native.add_replay_checkers(1)
    try:
        yield
    finally:
        try:
            check()
        finally:
            _native.add_replay_checkers(-1)


@atexit.register
def _report_at_exit() -> bool:
    """Reports a fault early in the exit.

    The native module checks again at the very end, but once a GPU has stopped, the process may not
    get that far.
    """
    native = sys.modules.get("strew._native")
    return native is not None and native.report_at_exit()


def _report_in_worker() -> None:
    """Makes a multiprocessing worker fail. It ends with os._exit, which runs no exit handlers."""
    if _report_at_exit():
        leave = os._exit
        vars(os)["_exit"] = lambda status: leave(status or 1)


def _watch_workers() -> None:
    if (util := sys.modules.get("multiprocessing.util")) is None:
        return

    def watch(report: object) -> None:
        util.Finalize(None, report, exitpriority=-sys.maxsize)

    # This process may be a worker already. It may also be about to become one, which clears its
    # finalizers, so the report is registered for that case too.
    watch(_report_in_worker)
    util.register_after_fork(_report_in_worker, watch)


_watch_workers()
os.register_at_fork(after_in_child=_watch_workers)
