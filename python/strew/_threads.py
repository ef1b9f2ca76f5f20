"""The number of Strew's own CPU threads. native/thread_count.h has the other side."""

from strew._arguments import as_integer


def set_num_threads(count: int) -> None:
    """Sets how many threads a CPU op on NumPy's or JAX's arrays may use, for the whole process.

    Until it is called, the limit is `OMP_NUM_THREADS` if that is set. There are never more threads
    than cores that the process may use. Ops on tensors follow `torch.set_num_threads` instead.

    >>> before = strew.get_num_threads()
    >>> strew.set_num_threads(1)
    >>> strew.get_num_threads()
    1
    >>> strew.set_num_threads(before)
    """
    from strew import _native

    count = as_integer("count", count)
    if count < 1:
        raise ValueError(f"count is {count}, but must be at least 1")
    _native.set_thread_count(min(count, 2**31 - 1))


def get_num_threads() -> int:
    """How many threads a CPU op on NumPy's or JAX's arrays may use.

    >>> strew.get_num_threads() >= 1
    True
    """
    from strew import _native

    return _native.thread_count()
