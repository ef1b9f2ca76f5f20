"""The C++ screens of `enable` keep calls out of Python, and never change who runs one."""

import random
import sys

import pytest
from enabling import enabled, needs_enable
from test_process import run_python
from torch_calls import torch

import strew

pytestmark = needs_enable
aten = torch.ops.aten


def calls_of(device, updates, width, dtype):
    table = torch.ones(5, width, dtype=dtype, device=device)
    src = table.new_ones(updates, width)
    index = torch.arange(updates, device=device) % 5
    wide = index[:, None].expand(updates, width)
    bags = (index, index, index.new_ones(5), index[:0])
    return [
        lambda: table.scatter_add(0, wide, src),
        lambda: table.scatter_add_(0, wide.contiguous(), src),
        lambda: table.scatter_reduce(0, wide, src, "amax"),
        lambda: table.scatter_reduce(-2, wide, src, "sum"),
        lambda: table.scatter(0, wide, 2),
        lambda: table.gather(0, wide),
        lambda: table.index_add(0, index, src),
        lambda: table.t().index_reduce_(-1, index, src.t(), "mean"),
        lambda: table.index_select(0, index.int()),
        lambda: table.t().index_select(1, index),
        lambda: table[index],
        lambda: table[:, index % width],
        lambda: src[index > 0],
        lambda: table.index_put((index,), src, accumulate=True),
        lambda: table.index_put((index,), src),
        lambda: aten.embedding_dense_backward(src, index, 5, -1, False),
        lambda: aten._embedding_bag_dense_backward(table, *bags, 5, False, 0, None),
    ]


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("deterministic", [False, True])
def test_they_agree_with_the_stand_ins(device, deterministic, monkeypatch):
    from strew.torch._takeover import switch

    def reports(cases):
        with enabled(deterministic, takes_all=False):
            for case in cases:
                for call in calls_of(device, *case):
                    call()
                yield case, strew.torch.report(reset=True)

    draw = random.Random(0)
    powers = range(11, 28 if device == "cuda" else 20)
    cases = [
        (((1 << power) // width) - below, width, draw.choice([torch.float32] * 3 + [torch.half]))
        for power in powers
        for width in (1, 4, 32, 256)
        for below in (0, 1)
    ]
    # PyTorch's own kernels are slow on so many updates of five rows.
    cases = [case for case in cases if case[0] <= 1 << 20]
    screened = list(reports(cases))
    monkeypatch.setattr(switch, "SCREENS", {})
    assert screened == list(reports(cases))


def test_a_call_that_is_left_runs_no_python(device):
    calls, frames = calls_of(device, 7, 3, torch.float32), []
    # On a GPU, Strew takes an accumulating index_put of any size.
    del calls[13]

    def note(frame, event, _):
        if event == "call" and "_takeover" in frame.f_code.co_filename:
            frames.append(frame.f_code.co_name)

    with enabled(deterministic=False, takes_all=False):
        sys.setprofile(note)
        try:
            for call in calls:
                call()
            assert frames == []
            calls_of(device, 7, 3, torch.half)[0]()
            assert frames
        finally:
            sys.setprofile(None)


SUM = """
def total():
    values = torch.tensor([256, 1, 1], dtype=torch.bfloat16)
    return torch.zeros_like(values).index_put_((torch.zeros(3).long(),), values, True)[0].item()
"""


@pytest.mark.parametrize("variable", ["CXX", "XDG_CACHE_HOME"])
def test_without_them_it_works_and_says_what_is_missing(variable, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    result = run_python(
        f"import os, torch, strew\nos.environ['{variable}'] = '/dev/null/missing'\n{SUM}\n"
        "strew.torch.enable()\nprint(total())"
    )
    assert result.stdout.split() == ["258.0"]
    assert "needs a C++20 compiler" in result.stderr
    assert "/dev/null/missing" in result.stderr


def test_the_cache_needs_no_compiler_and_a_damaged_file_is_built_again(tmp_path, monkeypatch):
    from strew.torch._takeover import screens

    usual = screens._compiled()
    copied = tmp_path / "a folder" / "strew" / usual.name
    copied.parent.mkdir(parents=True)
    copied.write_bytes(usual.read_bytes())
    monkeypatch.setenv("XDG_CACHE_HOME", str(copied.parent.parent))
    source = f"import torch, strew\n{SUM}\nstrew.torch.enable()\nprint(total())"
    with monkeypatch.context() as patch:
        patch.setenv("CXX", "false")
        assert run_python(source).stderr == ""
    copied.write_bytes(usual.read_bytes()[:40_000])
    result = run_python(source)
    assert (result.stdout, result.stderr) == ("258.0\n", "")


def test_ops_still_run_as_the_process_exits():
    result = run_python(
        f"import atexit\natexit.register(lambda: print(total()))\nimport torch, strew\n{SUM}\n"
        "strew.torch.enable()\nprint(total(), torch.cuda.is_initialized())"
    )
    assert (result.stdout.split(), result.stderr) == (["258.0", "False", "256.0"], "")
