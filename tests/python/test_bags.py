"""gather_reduce, the scales of quantised rows, and an index of bytes."""

import math

import numpy as np
import pytest
from libraries import dtype_of

import strew

torch = pytest.importorskip("torch")
REDUCERS = {"sum": np.sum, "mean": np.mean, "min": np.min, "max": np.max}


def bags_of(seed, bags=13, k=4, sources=9, width=8):
    """Small whole numbers and powers of two, so that every sum is exact."""
    random = np.random.default_rng(seed)
    return (
        random.integers(-4, 5, (sources, width)).astype(np.float32),
        random.integers(0, sources, (bags, k)),
        random.choice([0.5, 1, -2], (bags, k)).astype(np.float32),
        random.choice([0.25, 1, 4], (sources, 2)).astype(np.float32),
    )


@pytest.mark.parametrize("reduce", REDUCERS)
@pytest.mark.parametrize("options", [{}, {"exact": True}, {"fill": 2}], ids=str)
def test_a_fan_in(library, reduce, options):
    src, index, weights, _ = bags_of(0)
    put = library.put
    result = strew.gather_reduce(put(src), put(index), reduce, weights=put(weights), **options)
    wanted = REDUCERS[reduce](src[index] * weights[..., None], 1)
    np.testing.assert_array_equal(library.get(result), wanted)


@pytest.mark.parametrize("reduce", REDUCERS)
def test_offsets_and_padding(library, reduce):
    src, index, _, _ = bags_of(1)
    flat, offsets = index.ravel(), np.array([2, 2, 6, 7, 23, 23, 39])
    bags = [src[flat[a:b]] for a, b in zip(offsets, offsets[1:], strict=False)]
    wanted = [REDUCERS[reduce](bag, 0) if len(bag) else np.zeros(8) for bag in bags]
    result = strew.gather_reduce(
        library.put(src), library.put(flat), reduce, offsets=library.put(offsets)
    )
    np.testing.assert_array_equal(library.get(result), wanted)

    padded = np.full((len(bags), 16), -1)
    for row, (a, b) in zip(padded, zip(offsets, offsets[1:], strict=False), strict=True):
        row[: b - a] = flat[a:b]
    result = strew.gather_reduce(library.put(src), library.put(padded), reduce, bounds="drop")
    np.testing.assert_array_equal(library.get(result), wanted)


@pytest.mark.parametrize("blocks", [None, 2])
def test_fp8_rows_with_scales(library, blocks):
    if not library.has("float8_e4m3fn"):
        pytest.skip("the library has no fp8")
    src, index, weights, scales = bags_of(2)
    scales = scales[:, 0] if blocks is None else scales
    real = src * np.repeat(scales.reshape(len(src), -1), 8 // (blocks or 1), 1)
    wanted = (real[index] * weights[..., None]).sum(1).astype(dtype_of("bfloat16"))
    put, options = library.put, {"scales": library.put(scales), "dtype": library.dtype("bfloat16")}
    rows = put(src.astype(dtype_of("float8_e4m3fn")))
    by_map = strew.gather_reduce(rows, put(index), weights=put(weights), **options)
    slots = put(np.repeat(np.arange(len(index)), index.shape[1]))
    by_index = strew.gather_scatter(
        rows, put(index.ravel()), slots, len(index), weights=put(weights.ravel()), **options
    )
    for result in (by_map, by_index):
        np.testing.assert_array_equal(
            library.get(result).astype(np.float32), wanted.astype(np.float32)
        )


def test_out_integers_and_no_bags(library):
    src, index, _, scales = bags_of(3)
    put, old = library.put, np.ones((13, 8), np.float32)
    result = strew.gather_reduce(put(src), put(index), out=put(old), weights=2, scales=put(scales))
    np.testing.assert_array_equal(
        library.get(result), 1 + 2 * (src * np.repeat(scales, 4, 1))[index].sum(1)
    )
    whole = put(src.astype(np.int32))
    np.testing.assert_array_equal(
        library.get(strew.gather_reduce(whole, put(index))), src[index].sum(1)
    )
    means = strew.gather_reduce(whole, put(index), "mean", dtype=library.dtype("float32"))
    np.testing.assert_array_equal(library.get(means), src[index].mean(1))
    assert library.get(strew.gather_reduce(put(src), put(index[:0]))).shape == (0, 8)
    np.testing.assert_array_equal(
        library.get(strew.gather_reduce(put(src), put(index[:, :0]))), 0 * old
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"index": np.zeros(4, int)}, r"must be \[bags, k\], or 1-D with offsets"),
        ({"offsets": np.array([0, 1])}, r"must be \[bags, k\], or 1-D with offsets"),
        (
            {"index": np.zeros(4, int), "offsets": np.zeros(0, int)},
            "one entry more than there are bags",
        ),
        ({"weights": np.ones(52)}, r"must begin with the \(13, 4\) of index"),
        ({"scales": np.ones((9, 3))}, "the blocks divide the 8 elements"),
        ({"reduce": "mul"}, "reduce is 'mul'"),
        ({"out": np.zeros((12, 8), np.float32)}, r"the result has shape \(13, 8\)"),
    ],
)
@pytest.mark.parametrize("put", [np.asarray, torch.as_tensor])
def test_errors_name_the_cause(put, arguments, message):
    src, index, _, _ = bags_of(4)
    given = {
        k: v if isinstance(v, str) else put(v) for k, v in ({"index": index} | arguments).items()
    }
    with pytest.raises(ValueError, match=message):
        strew.gather_reduce(put(src), **given)


def by_indexing(src, weights, scales, index, reduce):
    terms = (src * scales.repeat_interleave(4, 1))[index] * weights[..., None]
    return getattr(terms, "amax" if reduce == "max" else reduce)(1)


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
@pytest.mark.parametrize("form", ["fan-in", "offsets", "compiled", "unscaled"])
def test_gradients(device, reduce, form):
    torch.manual_seed(0)
    index = torch.tensor(bags_of(5)[1], device=device)
    shapes = (9, 8), index.shape, (9, 2)
    inputs = [
        torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)
        for shape in shapes
    ]
    if form == "unscaled":
        inputs[2] = torch.ones_like(inputs[2])

    def own(src, weights, scales):
        options = {} if form == "unscaled" else {"scales": scales}
        if form != "offsets":
            return strew.gather_reduce(src, index, reduce, weights=weights, **options)
        offsets = torch.arange(0, index.numel() + 1, 4, device=device)
        return strew.gather_reduce(
            src, index.ravel(), reduce, weights=weights.ravel(), offsets=offsets, **options
        )

    call = torch.compile(own, fullgraph=True, backend="aot_eager") if form == "compiled" else own
    gradient = torch.randn(13, 8, dtype=torch.float64, device=device)
    wanted = [x for x in inputs if x.requires_grad]
    results = call(*inputs), by_indexing(*inputs, index, reduce)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*[torch.autograd.grad(x, wanted, gradient) for x in results])
    if form == "unscaled" and reduce == "sum":
        assert torch.autograd.gradgradcheck(own, inputs, nondet_tol=1e-12)


def test_it_is_lowered_to_aten():
    src, index, weights, _ = map(torch.tensor, bags_of(6))

    class Combine(torch.nn.Module):
        def forward(self, src, index, weights):
            return strew.gather_reduce(src, index, weights=weights)

    lowered = strew.torch.lower(torch.export.export(Combine(), (src, index, weights)))
    assert torch.equal(
        lowered.module()(src, index, weights), (src[index] * weights[..., None]).sum(1)
    )


def test_jax_differentiates_and_maps_it():
    jax = pytest.importorskip("jax")
    src, index, weights, scales = map(jax.numpy.asarray, bags_of(7))

    def own(src, weights, scales):
        return (strew.gather_reduce(src, index, weights=weights, scales=scales) ** 2).sum()

    def plain(src, weights, scales):
        return (((src * scales.repeat(4, 1))[index] * weights[..., None]).sum(1) ** 2).sum()

    results = [
        jax.jit(jax.vmap(jax.grad(f, (0, 1, 2)), (0, None, None)))(
            jax.numpy.stack([src, -src]), weights, scales
        )
        for f in (own, plain)
    ]
    for got, wanted in zip(*results, strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_bytes_with_one_value_for_each_row(library):
    random = np.random.default_rng(8)
    codes = random.integers(0, 256, (3000, 24)).astype(np.uint8)
    gradients = random.integers(-4, 5, (3000, 1)).astype(np.float32)
    wanted = np.zeros((256, 24), np.float32)
    np.add.at(wanted, (codes, np.arange(24)), gradients)
    values = library.put(gradients)
    spread = (
        np.broadcast_to(values, codes.shape)
        if type(values) is np.ndarray
        else values + 0 * library.put(codes)
    )
    if isinstance(values, torch.Tensor):
        spread = values.expand(codes.shape)
    np.testing.assert_array_equal(
        library.get(strew.scatter_add(spread, library.put(codes), 0, 256)), wanted
    )


@pytest.mark.parametrize("column", [0, 20, 45, 74])
def test_exact_bags_with_one_column_that_spans_many_decades(library, column):
    """The other columns fit one float64, so a kernel may have to change its method within a row."""
    rng = np.random.default_rng(column)
    bags, size, width = 40, 9, 75
    rows = rng.standard_normal((bags, size, width)).astype(np.float32)
    rows[:, 3, column] *= np.float32(2**45)
    rows[:, 7, column] = -rows[:, 3, column]
    expected = np.apply_along_axis(math.fsum, 1, rows.astype(np.float64)).astype(np.float32)
    src, order = library.put(rows.reshape(-1, width)), np.arange(bags * size)
    for result in (
        strew.gather_reduce(src, library.put(order.reshape(bags, size)), exact=True),
        strew.scatter_add(src, library.put(order // size), 0, bags, exact=True),
    ):
        np.testing.assert_array_equal(library.get(result), expected)
