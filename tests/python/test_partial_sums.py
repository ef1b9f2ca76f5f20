import io
from pathlib import Path

import numpy as np
import pytest
from libraries import dtype_of
from reference import assert_same

import strew

SRC, INDEX = np.float32([1e30, 1, -1e30, np.nan]), np.array([0, 0, 0, -1])


@pytest.mark.parametrize("name", ["float64", "float32", "bfloat16", "float8_e4m3fn"])
def test_a_saved_stream_has_the_bits_of_one_exact_call(library, name):
    if not library.has(dtype_of(name)):
        pytest.skip("this library lacks the dtype")
    rng, terms = np.random.default_rng(0), library.dtype(name)
    src = (rng.normal(size=(90, 2)) * 4.0 ** rng.integers(-9, 3, (90, 2))).astype(dtype_of(name))
    index = rng.integers(0, 4, 90)
    chunks = [(library.put(src[k::3]), library.put(index[k::3])) for k in range(3)]

    file = io.BytesIO()
    np.save(file, np.asfortranarray(library.get(strew.partial_add(*chunks[0], dim_size=5))))
    file.seek(0)
    loaded = library.put(np.load(file))
    sums = strew.partial_add(*chunks[1], out=loaded)
    assert sums is loaded or not library.is_mutable
    before = library.get(sums).copy()
    merged = strew.partial_merge(sums, strew.partial_add(*chunks[2], dim_size=5), terms)
    assert_same(library.get(sums), before)
    for reduce in ("sum", "mean"):
        wanted = strew.scatter(src, index, 0, 5, reduce, exact=True)
        assert_same(library.get(strew.partial_round(merged, terms, reduce)), wanted)


def test_the_format_is_that_of_the_first_release(library):
    stored = np.load(Path(__file__).with_name("saved") / "0.1.0/partial_sums.npy")
    terms = library.put(np.float32([1e30, 1, 2**24, 1, 2**-60]))
    sums = strew.partial_add(terms, library.put(np.array([0, 0, 1, 1, 1])))
    assert_same(library.get(sums), stored)
    sums = strew.partial_add(-terms[:1], library.put(np.array([0])), out=library.put(stored))
    result = strew.partial_round(sums, library.dtype("float32"))
    assert_same(library.get(result), np.float32([1, 2**24 + 2]))


@pytest.mark.parametrize(
    ("index", "options", "wanted"),
    [
        (INDEX, {"bounds": "drop"}, [1, 0]),
        (INDEX, {"bounds": "wrap"}, [1, np.nan]),
        (INDEX, {"bounds": "clip", "nan": "skip"}, [1, 0]),
        ([0, 1, 3], {}, [1e30, -1e30]),
    ],
)
def test_the_index_means_what_it_does_in_a_scatter(index, options, wanted):
    index = strew.Plan.from_offsets(index, 4) if isinstance(index, list) else index
    sums = strew.partial_add(SRC, index, dim_size=2, **options)
    assert_same(strew.partial_round(sums, "float32"), np.float32(wanted))


def test_bad_arguments_are_refused_and_change_nothing():
    sums = strew.partial_add(SRC[:2], [0, 1])
    before = sums.copy()
    with pytest.raises(IndexError, match="-1"):
        strew.partial_add(SRC, INDEX, out=sums)
    with pytest.raises(ValueError, match="of float64 have a last axis of 81"):
        strew.partial_add([1.0], [0], out=sums)
    # These take as many words as float32, so only the stamp tells them apart.
    with pytest.raises(ValueError, match="partial_add"):
        strew.partial_add(np.ones(1, dtype_of("bfloat16")), [0], out=sums)
    with pytest.raises(ValueError, match=r"out has sums of shape \(2,\)"):
        strew.partial_add(SRC[:1], [0], dim_size=3, out=sums)
    with pytest.raises(ValueError, match=r"other has sums of shape \(1,\)"):
        strew.partial_merge(sums, sums[:1], "float32")
    with pytest.raises(TypeError, match="real floats"):
        strew.partial_add([1], [0])
    with pytest.raises(IndexError, match="stray"):
        strew.partial_add([1.0], [2**23])
    assert_same(sums, before)


def stream(src, index):
    sums = strew.partial_add(src[:2], index[:2], dim_size=1)
    sums = strew.partial_add(src[2:], index[2:], out=sums, bounds="drop")
    return strew.partial_round(strew.partial_merge(sums, sums, src.dtype), src.dtype)


def test_pytorch_compiles_and_batches_them():
    torch = pytest.importorskip("torch")
    src, index = torch.tensor(SRC, requires_grad=True), torch.tensor(INDEX)
    assert torch.compile(stream, fullgraph=True, backend="aot_eager")(src, index).tolist() == [2]
    if torch.__version__ < "2.14":
        pytest.skip("older releases may lack a batching rule for a view as another dtype")
    assert torch.vmap(stream, (0, None))(torch.stack([src, 2 * src]), index).tolist() == [[2], [4]]


@pytest.mark.parametrize("has_x64", [True, False])
def test_jax_compiles_and_batches_them(has_x64):
    jax = pytest.importorskip("jax")
    from strew.jax._lowering import enable_x64

    with enable_x64(has_x64):
        result = jax.jit(jax.vmap(stream, (0, None)))(np.stack([SRC, 2 * SRC]), INDEX)
        assert result.tolist() == [[2], [4]]
        sums = strew.partial_add(jax.numpy.asarray(SRC[:3]), INDEX[:3])
        assert np.asarray(sums).tobytes() == strew.partial_add(SRC[:3], INDEX[:3]).tobytes()
