"""PyTorch's own samples of each op, with its kernels and with Strew's."""

import pytest
from enabling import enabled, needs_enable
from opinfo import assert_no_further_off, copied, op_named, outcome, widened
from torch_calls import torch

import strew

pytestmark = needs_enable

# Each sampled op, and what it must reach in its forward or its backward pass.
FORWARD = {
    "scatter_add": "scatter_add",
    **{f"scatter_reduce.{r}": "scatter_reduce" for r in ("sum", "prod", "mean", "amax", "amin")},
    "scatter": "scatter",
    "index_add": "index_add",
    **{f"index_reduce.{r}": "index_reduce" for r in ("prod", "mean", "amax", "amin")},
    "index_put": "index_put",
    "put": "put",
    "_segment_reduce.lengths": "segment_reduce",
    "_segment_reduce.offsets": "segment_reduce",
    "bincount": "bincount",
    "histc": "histc",
    "index_select": "index_select",
    "gather": "gather",
}
BACKWARD = {
    "nn.functional.embedding": "embedding_dense_backward",
    "nn.functional.embedding_bag": "embedding_bag_dense_backward",
    "__getitem__": "index_put",
    "repeat_interleave": "index_add",
    "take": "put",
}
DTYPES = [
    "float64",
    "float32",
    "float16",
    "bfloat16",
    "complex64",
    "int64",
    "int8",
    "uint8",
    "bool",
]


def samples_of(op, *arguments, **options):
    """A scatter that assigns is not replaced."""
    samples = op.sample_inputs(*arguments, **options)
    return [x for x in samples if op.name != "scatter" or "reduce" in x.kwargs]


def assert_all_taken(op_name, dtype, device):
    """In deterministic mode, no accumulating call that PyTorch accepts may be left to it."""
    from strew.torch._takeover import policy

    allowed = {policy.NOT_ACCUMULATING, policy.EMPTY}
    if dtype in (torch.bool, torch.complex64) and "reduce" in op_name or op_name == "scatter":
        allowed.add(policy.UNCOVERED_DTYPE)
    for name, calls in strew.torch.report().items():
        left = {why for why in calls.left if not (device == "cpu" and "by_freq" in why)}
        only_moves = name in ("index", "index_select", "gather", "scatter.value")
        assert only_moves or left <= allowed, (name, calls)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("name", [*FORWARD, *BACKWARD])
def test_values_and_gradients(device, name, deterministic):
    op, calls = op_named(name), 0
    for dtype in [getattr(torch, x) for x in DTYPES]:
        if dtype not in op.supported_dtypes(device):
            continue
        learns = op.supports_autograd and dtype in op.supported_backward_dtypes(device)
        learns &= name != "scatter"  # Its forms that reduce have no gradients.
        is_narrow = dtype in (torch.float16, torch.bfloat16)
        for sample in samples_of(op, device, dtype, requires_grad=learns):
            stock = outcome(op, copied(sample))
            with enabled(
                deterministic, takes_all=not deterministic or name in ("gather", "index_select")
            ):
                ours = outcome(op, copied(sample))
                calls += strew.torch.report().get((FORWARD | BACKWARD)[name], (0,))[0]
                if deterministic:
                    assert_all_taken(name, dtype, device)
            assert [(x.dtype, x.shape) for x in ours] == [(x.dtype, x.shape) for x in stock]
            assert ours[0].stride() == stock[0].stride() or ours[0].numel() <= 1
            if not is_narrow:
                torch.testing.assert_close(
                    ours, stock, equal_nan=True, msg=f"{sample}: {{}}".format
                )
                continue
            assert_no_further_off(ours, stock, outcome(op, widened(sample)), sample)
    assert calls > 0


@pytest.mark.parametrize("name", FORWARD)
def test_in_place_and_out(device, name):
    op = op_named(name)
    dtype = torch.int64 if name == "bincount" else torch.float64
    for sample in samples_of(op, device, dtype):
        arguments = (sample.input, *sample.args)
        expected = op(*arguments, **sample.kwargs)
        with enabled():
            results = [op(*arguments, **sample.kwargs)]
            if op.inplace_variant is not None and not sample.broadcasts_input:
                results.append(sample.input.clone())
                assert op.inplace_variant(results[-1], *sample.args, **sample.kwargs) is results[-1]
            if op.supports_out:
                strided = expected.new_empty((*expected.shape, 2))[..., 0]
                for out in (expected.new_empty(0), strided):
                    assert op(*arguments, **sample.kwargs, out=out) is out
                    results.append(out)
            assert_all_taken(name, dtype, device)
        torch.testing.assert_close(results, [expected] * len(results), equal_nan=True)


@pytest.mark.parametrize("name", FORWARD)
def test_errors(device, name):
    op = op_named(name)
    if op.error_inputs_func is None:
        pytest.skip("PyTorch has no bad samples of it")
    for bad in op.error_inputs(device):
        sample = bad.sample_input
        with enabled(deterministic=False), pytest.raises(bad.error_type, match=bad.error_regex):
            op(sample.input, *sample.args, **sample.kwargs)
