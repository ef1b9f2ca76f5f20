"""What Strew does to the process around it."""

import subprocess
import sys
import textwrap
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import assert_same

import strew


def run_python(source):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def test_importing_it_imports_no_framework_or_driver():
    loaded = run_python("""
        import sys, strew
        print(*sys.modules, *open("/proc/self/maps").read().split("/"))
    """).stdout.split()
    assert "strew" in loaded
    assert not {"numpy", "torch", "jax", "cupy", "numba"} & set(loaded)
    assert not any(name.startswith("libcuda") for name in loaded)


def test_importing_it_loads_no_cpp_runtime():
    """A framework that is imported later may need a newer one than the system's."""
    run_python("""
        def has_runtime():
            return "libstdc++" in open("/proc/self/maps").read()
        before = has_runtime()
        import sys, strew
        assert has_runtime() == before and "strew._native" not in sys.modules
    """)


@pytest.mark.parametrize("module", ["numpy", "torch"])
def test_it_works_after_fork(module):
    pytest.importorskip(module)
    run_python(f"""
        import os, numpy, strew, {module} as library
        src = library.asarray(numpy.ones((400_000, 8), "f"))
        index = library.asarray(numpy.arange(400_000) % 100)
        def is_right():
            return bool((numpy.asarray(strew.scatter_add(src, index, 0, 100)) == 4_000).all())
        assert is_right()
        child = os.fork()
        if child == 0:
            os._exit(0 if is_right() else 1)
        assert os.waitpid(child, 0)[1] == 0 and is_right()
    """)


def test_other_threads_run_during_an_op():
    src, index, out = np.ones(1_000_000), np.zeros(1_000_000, np.int64), np.zeros(1)
    strew.scatter_add(src, index, out=out)
    go, seen = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and seen.append(out[0]))
    other.start()
    interval = sys.getswitchinterval()
    # Now the other thread gets the GIL only if this one gives it up.
    sys.setswitchinterval(1_000)
    try:
        go.set()
        for _ in range(1_000):
            if not seen:
                strew.scatter_add(src, index, out=out)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_can_call_at_once(library):
    index = library.put(np.arange(200_000) % 50)

    def work(value):
        return library.get(strew.scatter_add(library.put(np.full(200_000, value)), index, 0, 50))

    with ThreadPoolExecutor(4) as pool:
        for value, result in enumerate(pool.map(work, range(12))):
            assert_same(result, np.full(50, 4_000 * value))


def test_numpy_arrays_are_not_copied():
    src, index = np.ones((100_000, 8))[:, ::2], np.zeros(100_000, np.int64)
    strew.scatter_add(src, index)
    tracemalloc.start()
    try:
        strew.scatter_add(src, index)
        assert tracemalloc.get_traced_memory()[1] < index.nbytes / 10
    finally:
        tracemalloc.stop()


def test_the_thread_count_starts_as_openmps_and_can_be_set(monkeypatch):
    """The pool starts with the first op that may use two threads."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    run_python("""
        import os, numpy, strew
        def starts_threads():
            before = len(os.listdir("/proc/self/task"))
            strew.scatter_add(numpy.ones((400_000, 8), "f"), numpy.arange(400_000) % 100)
            return len(os.listdir("/proc/self/task")) > before
        assert strew.get_num_threads() == 1 and not starts_threads()
        strew.set_num_threads(2**70)
        assert strew.get_num_threads() <= len(os.sched_getaffinity(0))
        assert starts_threads() == (strew.get_num_threads() > 1)
    """)


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (1.5, TypeError)])
def test_a_bad_thread_count_is_refused(count, error):
    with pytest.raises(error, match=f"count is {count}"):
        strew.set_num_threads(count)
