"""Errors that only a GPU can see, such as a bad index, which it records without a wait.

native/faults.cc has the other side. The native module is not imported any sooner than it must be:
it loads the system's libstdc++, and a framework may need to bring a newer one.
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
    """The native module looks again at the very end, but on a stopped GPU that may never come."""
    native = sys.modules.get("strew._native")
    return native is not None and native.report_at_exit()


def _report_in_worker() -> None:
    """A forked worker of multiprocessing leaves by os._exit, which takes no handlers."""
    if _report_at_exit():
        leave = os._exit
        vars(os)["_exit"] = lambda status: leave(status or 1)


def _watch_workers() -> None:
    if (util := sys.modules.get("multiprocessing.util")) is None:
        return

    def watch(report: object) -> None:
        util.Finalize(None, report, exitpriority=-sys.maxsize)

    # This may be a worker already, or one that has yet to start and to drop its finalizers.
    watch(_report_in_worker)
    util.register_after_fork(_report_in_worker, watch)


_watch_workers()
os.register_at_fork(after_in_child=_watch_workers)
