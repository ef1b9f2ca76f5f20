"""count, first, last, any, all and scatter_std, which are made of other ops."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from libraries import dtype_of
from reference import assert_same, problems

import strew

FOLDS = {"count": len, "first": lambda x: x[0], "last": lambda x: x[-1], "any": any, "all": all}
OWN_DTYPES = {"count": "int64", "any": "bool", "all": "bool"}
DTYPES = ["float64", "float32", "bfloat16", "float8_e5m2", "int8", "int64", "bool"]
SRC = np.array([[np.nan, 1], [2, 0], [4, np.nan], [0, 8], [np.nan, np.nan]])
INDEX = np.array([2, 0, 2, 2, 3])


def expected(problem, reduce, nan, old, include_self, fill):
    dtype = np.dtype(OWN_DTYPES.get(reduce, problem.src.dtype))
    fill = reduce == "all" if fill is None else fill
    result = np.full(problem.out_shape, fill).astype(dtype) if old is None else old.copy()
    for key, places in problem.groups().items():
        values = [problem.src[place] for place in places]
        values = [x for x in values if nan == "propagate" or x == x]
        if values:
            result[key] = FOLDS[reduce](values)
            if old is not None and include_self and reduce in OWN_DTYPES:
                result[key] = (np.multiply if reduce == "all" else np.add)(result[key], old[key])
    return result


def check(library, problem, reduce, nan, start):
    src, rng = problem.src, problem.rng
    if not library.has(src.dtype):
        return
    if src.dtype.kind not in "ib":
        src[rng.random(src.shape) < 0.3] = np.nan
    dtype, old, fill = OWN_DTYPES.get(reduce, src.dtype), None, None
    options = {"bounds": problem.bounds, "nan": nan, "include_self": start != "forgotten"}
    if start in ("out", "forgotten"):
        old = rng.integers(0, 2, problem.out_shape).astype(dtype)
        options["out"] = library.put(old)
    elif start == "fill":
        fill = options["fill"] = int(reduce != "all")
    arrays = library.put(src), library.put(problem.index)
    result = strew.scatter(*arrays, problem.dim, problem.slots, reduce, **options)
    assert_same(library.get(result), expected(problem, reduce, nan, old, start == "out", fill))
    assert old is None or not library.is_mutable or result is options["out"]


CHOICES = (
    st.sampled_from(list(FOLDS)),
    st.sampled_from(["propagate", "skip"]),
    st.sampled_from(["default", "fill", "out", "forgotten"]),
)


def test_they_match_the_reference(library):
    # JAX compiles each step for each new shape, so it takes fewer examples.
    @settings(max_examples=settings().max_examples * 16 // (2 if library.is_mutable else 40))
    @given(problems(DTYPES), *CHOICES)
    def run(problem, reduce, nan, start):
        check(library, problem, reduce, nan, start)

    run()


@pytest.mark.parametrize("nan", ["propagate", "skip"])
@pytest.mark.parametrize("reduce", FOLDS)
def test_every_form_of_index_agrees(library, reduce, nan):
    src, index = library.put(SRC), library.put(INDEX)
    wanted = strew.scatter(SRC, INDEX, 0, 4, reduce, nan=nan)
    by_plan = strew.scatter(src, strew.Plan(index, 4), reduce=reduce, nan=nan)
    assert_same(library.get(by_plan), wanted)
    coordinates = library.put(np.stack(np.divmod(INDEX, 2), 1))
    by_place = strew.scatter_nd(src, coordinates, None, reduce, nan=nan)
    assert_same(library.get(by_place), wanted.reshape(2, 2, 2))


@pytest.mark.parametrize("order", "CF")
def test_coordinates_reach_an_out_of_any_layout(library, order):
    out = library.put(np.full((2, 2), 7, order=order))
    coordinates = library.put(np.array([[0, 1], [0, -1], [1, 0]]))
    result = strew.scatter_nd(0.5, coordinates, reduce="count", out=out, bounds="wrap")
    assert_same(library.get(result), [[7, 9], [8, 7]])
    assert result is out or not library.is_mutable


def test_first_converts_and_saturates():
    assert_same(strew.scatter([3, 4], [1, 1], reduce="first", dtype=float, fill=0.5), [0.5, 3])
    infinite = np.float16([np.inf])
    assert_same(strew.scatter(infinite, [0], reduce="first", saturate=True), np.float16([65504]))
    assert_same(strew.scatter([1j, 2], [1, 1], reduce="first"), [0, 1j])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"reduce": "median"}, ValueError, "one of .*'last', 'count', 'first', 'any', 'all'"),
        ({"reduce": "count", "dtype": float}, TypeError, "'count' has dtype int64"),
        ({"reduce": "any", "out": np.ones((4, 2))}, TypeError, "'any' has dtype bool"),
        ({"reduce": "count", "out": np.ones((4, 3), int)}, ValueError, r"out has shape \(4, 3\)"),
        ({"reduce": "count", "index": np.ones((5, 3), int)}, ValueError, "does not broadcast"),
        ({"reduce": "count", "index": INDEX[:4]}, ValueError, "index"),
        ({"reduce": "count", "strategy": "segmented"}, ValueError, "sorted"),
        ({"reduce": "first", "dim_size": 3}, IndexError, "3"),
        ({"reduce": "first", "index": INDEX * 10**9}, IndexError, "stray"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        strew.scatter(**{"src": SRC, "index": INDEX, **arguments})


def test_std_is_the_root_of_the_variance(library):
    src, index = library.put(SRC), library.put(INDEX)
    result = strew.scatter_std(src, index, nan="skip", fill=-7)
    assert_same(library.get(result), [[0, 0], [-7, -7], [2, 3.5], [-7, -7]])
    result = strew.scatter_std(src, index, correction=1)
    assert_same(library.get(result), [[np.nan] * 2, [0, 0], [np.nan] * 2, [np.nan] * 2])


@pytest.mark.parametrize(
    ("values", "dtype", "root"),
    [([-1024, 1024], "float16", 1024), ([2**62, 2**62 + 6], "int64", 3)],
)
def test_std_needs_no_room_for_the_variance_or_the_mean(library, values, dtype, root):
    src, index = library.put(np.array(values, dtype_of(dtype))), library.put(np.array([0, 0]))
    result = strew.scatter_std(src, index, dtype=library.dtype("float16"))
    assert_same(library.get(result), np.float16([root]))


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("shape", [(50_000,), (3000, 40)])
def test_skipping_keeps_the_digits_of_a_small_spread(library, shape, exact):
    rng = np.random.default_rng(0)
    src, index = np.float32(1e6 + rng.normal(size=shape)), rng.integers(7, size=shape[0])
    src[rng.random(shape) < 0.3] = np.nan
    wanted = [np.nanstd(src[index == slot].astype(float), 0) for slot in range(7)]
    result = strew.scatter_std(library.put(src), library.put(index), nan="skip", exact=exact)
    np.testing.assert_allclose(library.get(result), wanted, rtol=1e-4)


def test_skipping_nan_does_not_skip_infinity(library):
    src, index = np.array([np.inf, np.nan, 1, -np.inf, np.nan]), np.array([0, 0, 0, 1, 2])
    result = strew.scatter_var(library.put(src), library.put(index), nan="skip", fill=5)
    assert_same(library.get(result), [np.nan, np.nan, 5])


def everything(src, index):
    """The results that have a gradient come first."""
    results = [strew.scatter_std(src, index, 0, 4, nan="skip")]
    for reduce in ("first", "last", "count", "any", "all"):
        results.append(strew.scatter(src, index, 0, 4, reduce, nan="skip"))
    results.append(strew.scatter(src, index, 0, 4, "count"))
    results.append(strew.scatter(src, index, 0, 4, "first", fill=3))
    return results


def loss(src, index):
    std, first, last = everything(src, index)[:3]
    return (std + 10 * first + 100 * last).sum()


# Slot 0 has one update, so its deviation is 0, where the root has no slope.
GRADIENT = [[0, 9.5], [110, 110], [10.5, 0], [99.5, 100.5], [0, 0]]
BATCH = np.stack([SRC, SRC[::-1]]), np.stack([INDEX, INDEX[::-1] // 2])


def assert_batch(results):
    each = [everything(*arrays) for arrays in zip(*BATCH, strict=True)]
    for result, *wanted in zip(results, *each, strict=True):
        assert_same(np.asarray(result), np.stack(wanted))


def test_pytorch_differentiates_compiles_and_batches_them():
    torch = pytest.importorskip("torch")
    src, index = torch.tensor(SRC, requires_grad=True), torch.tensor(INDEX)
    compiled = torch.compile(everything, fullgraph=True, dynamic=True, backend="aot_eager")
    for function in (everything, compiled):
        results = function(src, index)
        for result, wanted in zip(results, everything(SRC, INDEX), strict=True):
            assert_same(result.detach().numpy(), wanted)
        total = (results[0] + 10 * results[1] + 100 * results[2]).sum()
        assert torch.autograd.grad(total, src)[0].tolist() == GRADIENT
    assert_batch(torch.vmap(everything)(*map(torch.tensor, BATCH)))
    smooth = torch.tensor([1.0, 3.0, 4.0, 9.0, 2.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: strew.scatter_std(x, index // 2), smooth)


def test_jax_differentiates_compiles_and_batches_them():
    jax = pytest.importorskip("jax")
    assert jax.jit(jax.grad(loss))(SRC, INDEX).tolist() == GRADIENT
    assert_batch(jax.jit(jax.vmap(everything))(*BATCH))


def test_jax_without_x64_counts_in_int32():
    jax = pytest.importorskip("jax")
    from strew.jax._lowering import enable_x64

    with enable_x64(False):
        results = jax.jit(everything)(SRC, INDEX)
        assert results[3].dtype == "int32"
        for result, wanted in zip(results, everything(SRC, INDEX), strict=True):
            np.testing.assert_array_equal(result, wanted)
        huge = jax.ShapeDtypeStruct((2**31,), "int32")
        with pytest.raises(ValueError, match="too many to count"):
            jax.eval_shape(lambda x: strew.scatter(x, x, 0, 1, "count"), huge)
