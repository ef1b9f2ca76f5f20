"""A bad index on a GPU never ends in a silent success."""

import re
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from libraries import LIBRARIES, need_survivable_asserts

import strew

BAD_INDEX = r"scatter\w*: index\[1\] is 7, which is out of range for size 5"


def run_to_failure(*parts):
    source = "\n".join(map(textwrap.dedent, parts))
    command = [sys.executable, "-c", source]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode != 0 and re.search(BAD_INDEX, done.stderr), done
    return done


def add_ones(on, index):
    return on.get(strew.scatter_add(on.put(np.ones(2)), on.put(np.array(index)), 0, 5)).tolist()


@pytest.fixture(params=["torch-cuda", "cupy", "jax-gpu"])
def gpu(request):
    return LIBRARIES[request.param]()


@pytest.fixture
def cupy():
    return LIBRARIES["cupy"]()


@pytest.fixture
def jax_gpu():
    return LIBRARIES["jax-gpu"]()


def test_the_next_call_of_any_library_reports_it_once(gpu, library):
    assert add_ones(gpu, [0, 7]) == [1, 0, 0, 0, 0]
    with pytest.raises(IndexError, match=f"{BAD_INDEX}.*earlier call"):
        add_ones(library, [0, 1])
    assert add_ones(library, [0, 1]) == [1, 1, 0, 0, 0]


def test_an_atomic_on_one_element_reports_it(gpu):
    array = np.zeros(1)
    add_ones(gpu, [0, 7])
    with pytest.raises(IndexError, match=BAD_INDEX):
        strew.atomic.fetch_add(array, 0, 1)
    assert array[0] == 0


def test_a_call_on_a_tensor_with_no_memory_reports_it(gpu):
    torch = pytest.importorskip("torch")
    add_ones(gpu, [0, 7])
    with pytest.raises(IndexError, match=BAD_INDEX):
        strew.scatter_add(torch._efficientzerotensor(2), torch.tensor([0, 1]), 0, 5)


def test_a_compiled_call_on_the_cpu_reports_it(gpu):
    torch = pytest.importorskip("torch")
    add = torch.compile(lambda x, i: strew.scatter_add(x, i, 0, 5), backend="aot_eager")
    arguments = torch.ones(2), torch.tensor([0, 1])
    add(*arguments)
    add_ones(gpu, [0, 7])
    with pytest.raises(IndexError, match=BAD_INDEX):
        add(*arguments)


@pytest.mark.parametrize("later", ["jax-gpu", "jax-cpu"])
def test_jitted_calls_fail_until_it_is_raised(jax_gpu, later):
    jax, on = jax_gpu.jax, LIBRARIES[later]()
    add = jax.jit(lambda x, i: strew.scatter_add(x, i, 0, 5))
    good = on.put(np.ones(2)), on.put([0, 1])
    assert add(jax_gpu.put(np.ones(2)), jax_gpu.put([0, 7])).tolist() == [1, 0, 0, 0, 0]
    for _ in range(2):
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=BAD_INDEX):
            add(*good).block_until_ready()
    with pytest.raises(IndexError, match=BAD_INDEX):
        strew.check()
    assert add(*good).tolist() == [1, 1, 0, 0, 0]


LAST_CALL = """
    def last_call():
        import cupy, strew
        strew.scatter_add(cupy.ones(2), cupy.array([0, 7]), 0, 5)
"""


def test_a_process_that_ends_with_one_fails_and_loses_nothing(cupy):
    done = run_to_failure(
        LAST_CALL,
        """
        import atexit, ctypes
        atexit.register(print, "older handler")
        last_call()
        print("buffered")
        ctypes.CDLL(None).printf(b"buffered in C")
        """,
    )
    assert done.returncode == 1
    assert all(x in done.stdout for x in ("older handler", "buffered\n", "buffered in C"))


def test_one_in_an_exit_handler_is_printed_and_a_failure_keeps_its_status(cupy):
    done = run_to_failure(
        LAST_CALL,
        """
        import atexit, sys
        atexit.register(last_call)
        import cupy, strew
        strew.scatter_add(cupy.ones(2), cupy.array([0, 1]), 0, 5)
        sys.exit(3)
        """,
    )
    assert done.returncode == 3


def test_a_forked_worker_fails_for_its_own_and_not_for_its_parents(cupy):
    done = run_to_failure(
        LAST_CALL,
        """
        import multiprocessing, numpy, strew
        def work(target):
            worker = multiprocessing.get_context("fork").Process(target=target)
            worker.start()
            worker.join()
            return worker.exitcode
        own = work(last_call)
        last_call()
        import cupy
        cupy.cuda.Device().synchronize()
        print(own, work(lambda: strew.bincount(numpy.arange(3))))
        """,
    )
    assert done.stdout.split() == ["1", "0"]


def test_a_jitted_loop_whose_results_are_never_read_fails(jax_gpu):
    run_to_failure("""
        import jax, jax.numpy as jnp, strew
        add = jax.jit(lambda i: strew.scatter_add(jnp.ones(2), i, 0, 5))
        add(jnp.array([0, 7])).block_until_ready()
        for _ in range(3):
            add(jnp.array([0, 1]))
    """)


# Each defines `index`, wait(), and replay(), which returns the sums.
GRAPHS = {
    "torch": """
        import torch, strew
        src, index = torch.ones(2).cuda(), torch.tensor([0, 1]).cuda()
        graph, wait = torch.cuda.CUDAGraph(), torch.cuda.synchronize
        with torch.cuda.graph(graph):
            out = strew.scatter_add(src, index, 0, 5)
        def replay():
            graph.replay()
            return out
    """,
    "reduce-overhead": """
        import torch, strew
        src, index = torch.ones(2).cuda(), torch.tensor([0, 1]).cuda()
        wait = torch.cuda.synchronize
        add = torch.compile(lambda x, i: strew.scatter_add(x, i, 0, 5), mode="reduce-overhead")
        def replay():
            torch.compiler.cudagraph_mark_step_begin()
            return add(src, index)
        for _ in range(3):
            replay()
    """,
    "cupy": """
        import cupy, strew
        stream = cupy.cuda.Stream(non_blocking=True)
        stream.use()
        src, index, wait = cupy.ones(2), cupy.array([0, 1]), stream.synchronize
        strew.scatter_add(src, index, 0, 5)
        stream.begin_capture()
        out = strew.scatter_add(src, index, 0, 5, strategy="grouped")
        graph = stream.end_capture()
        def replay():
            graph.launch(stream)
            return out
    """,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_in_a_graph_it_is_a_device_assert_unless_replays_are_checked(name):
    LIBRARIES["cupy" if name == "cupy" else "torch-cuda"]()
    need_survivable_asserts()
    done = run_to_failure(
        GRAPHS[name],
        """
        assert replay().tolist() == [1, 1, 0, 0, 0]
        index[1] = 7
        for _ in range(2):
            try:
                with strew.checked_replays():
                    assert replay().tolist() == [1, 0, 0, 0, 0]
            except IndexError as error:
                print("checked" if "is 7" in str(error) else error, flush=True)
        try:
            replay()
            wait()
        except RuntimeError as error:
            print("stopped" if "assert" in str(error).lower() else error, flush=True)
        """,
    )
    assert done.stdout.split() == ["checked", "checked", "stopped"], done
    assert "checked_replays" in done.stderr


def test_a_jax_op_has_xlas_scratch_memory_only_on_its_compute_stream(jax_gpu):
    jax = jax_gpu.jax
    from jax.experimental.compute_on import compute_on

    # Integers, because a long sum of floats needs scratch memory under any strategy.
    src, index = jax_gpu.put(np.ones((90_000, 8), "i")), jax_gpu.put(np.arange(90_000) * 7 % 900)

    def allocations(move, strategy):
        add = jax.jit(move(lambda x, i: strew.scatter_add(x, i, 0, 900, strategy=strategy)))
        assert (jax_gpu.get(add(src, index)) == 100).all()
        before = jax_gpu.device.memory_stats()["num_allocs"]
        add(src, index).block_until_ready()
        return jax_gpu.device.memory_stats()["num_allocs"] - before

    aside = compute_on(compute_type="gpu_stream:1", out_memory_spaces=jax.memory.Space.Device)
    # Of these two strategies, only the first needs any.
    for move, from_xla in ((lambda function: function, 1), (aside, 0)):
        assert allocations(move, "grouped") - allocations(move, "direct") == from_xla
