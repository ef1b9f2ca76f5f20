import numpy as np
import pytest
from reference import assert_same

import strew

SRC, INDEX = np.ones((3, 2), np.float32), np.array([0, 1, 1])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"dim": 2}, ValueError, "dim is 2"),
        ({"dim": 0.5}, TypeError, "dim is 0.5"),
        ({"dim_size": -1}, ValueError, "dim_size is -1"),
        ({"dim_size": 2**70}, ValueError, f"dim_size is {2**70}"),
        ({"reduce": "median"}, ValueError, "reduce is 'median'"),
        ({"bounds": None}, ValueError, "bounds is None"),
        ({"nan": "omit"}, ValueError, "nan is 'omit'"),
        ({"strategy": "best"}, ValueError, "strategy is 'best'"),
        ({"fill": "zero"}, ValueError, "fill is 'zero'"),
        ({"fill": 1j}, TypeError, "fill is 1j"),
        ({"dtype": "quad"}, TypeError, "dtype is 'quad'"),
        ({"index": INDEX.astype(np.float32)}, TypeError, "index has dtype .*float32"),
        ({"index": INDEX.astype(bool)}, TypeError, "index has dtype .*bool"),
        ({"index": "abc"}, TypeError, "index is a str"),
        ({"index": INDEX[:2]}, ValueError, r"index \(i64\[2\]\).*src"),
        ({"index": np.array([0, 1, 2**40])}, IndexError, f"index holds {2**40}"),
        ({"out": np.ones((2, 2), np.float32), "fill": 1}, ValueError, "fill is 1"),
        ({"out": np.ones((2, 2), np.float32), "dim_size": 3}, ValueError, "dim_size is 3"),
        ({"out": np.ones((2, 3), np.float32)}, ValueError, "out.*3"),
        ({"out": np.ones(2, np.float32)}, ValueError, r"out.*[(\[]2,?[)\]]"),
        ({"out": np.ones((2, 2), np.int32)}, TypeError, "out is .*int32"),
        ({"src": np.ones((3,) + (1,) * 9, np.float32)}, ValueError, "10"),
    ],
)
def test_an_error_names_the_argument_and_its_value(library, arguments, error, message):
    arguments = {"src": SRC, "index": INDEX, **arguments}
    placed = {k: library.put(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
    with pytest.raises(error, match=message):
        strew.scatter(**placed)


@pytest.mark.parametrize("bad", [5, -1, 2**32 + 1])
def test_a_bad_index_is_reported_and_never_written_through(library, bad):
    out = library.put(np.zeros(5))
    with pytest.raises(IndexError, match=f"{bad}.*5"):
        strew.scatter_add(library.put(np.ones(2)), library.put(np.array([1, bad])), out=out)
        strew.check()
    assert_same(library.get(out), [0.0, library.is_gpu and library.is_mutable, 0, 0, 0])


def test_an_unsigned_index_does_not_wrap(library):
    index = library.put(np.array([2**32 - 1], np.uint32))
    with pytest.raises(IndexError):
        strew.scatter_add(library.put(np.ones(1)), index, dim_size=5, bounds="wrap")
        strew.check()


def test_a_plan_must_fit(library):
    plan = strew.Plan(library.put(INDEX), 2)
    with pytest.raises(ValueError, match="index is a Plan.*4 updates"):
        strew.scatter_add(library.put(np.ones(4)), plan)
    with pytest.raises(ValueError, match="index is a Plan.*3 slots"):
        strew.scatter_add(library.put(SRC), plan, dim_size=3)


def test_out_cannot_overlap_src(library):
    if not library.is_mutable:
        pytest.skip("this library's arrays are never written")
    both = library.put(SRC)
    with pytest.raises(ValueError, match="overlap"):
        strew.scatter_add(both, library.put(INDEX), out=both)


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="exakt"):
        strew.scatter_add(SRC, INDEX, exakt=True)
    with pytest.raises(TypeError, match="^got an .* 'strategy'; the options are dtype"):
        strew.scatter_var(SRC, INDEX, strategy="direct")


def test_libraries_do_not_mix():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="index is a ndarray"):
        strew.scatter_add(torch.ones(3), INDEX)
    with pytest.raises(TypeError, match="index is a Tensor"):
        strew.scatter_add(SRC, torch.from_numpy(INDEX))


def test_numpy_arrays_of_every_layout():
    records = np.zeros(3, [("tag", "u1"), ("value", "f8")])
    records["value"] = [1, 2, 4]
    values = records["value"]
    for src in (values, values.astype(">f8"), values[::-1].copy()[::-1], [1.0, 2.0, 4.0]):
        assert_same(strew.scatter_add(src, [0, 1, 1]), [1.0, 6.0])
    assert_same(strew.scatter_add(np.broadcast_to(2.0, 3), INDEX), [2.0, 4.0])
    with pytest.raises(ValueError, match="out must be writeable"):
        strew.scatter_add(np.ones(3), INDEX, out=np.broadcast_to(0.0, 2))
    with pytest.raises(TypeError, match="src is a MaskedArray"):
        strew.scatter_add(np.ma.ones(3), INDEX)
    with pytest.raises(TypeError, match="src has dtype <U1"):
        strew.scatter_add(np.array(list("abc")), INDEX)


def test_tensors_with_no_memory_of_their_own():
    torch = pytest.importorskip("torch")
    src, index = torch.ones(2), torch.tensor([0, 1])
    with pytest.raises(TypeError, match="src has layout"):
        strew.scatter_add(src.to_sparse(), index, 0, 2)
    with pytest.raises(TypeError, match="index has layout"):
        strew.scatter_add(src, index.to_sparse(), 0, 2)
    negated = torch.complex(src, src).conj().imag
    assert strew.scatter_add(negated, index, 0, 2).tolist() == [-1, -1]
    assert strew.scatter_add(torch._efficientzerotensor(2), index, out=src).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "instead"),
    [
        (strew.scatter_add, "dim_size"),
        (strew.scatter_softmax, "dim_size"),
        (lambda src, index: strew.scatter_max(src, index, return_arg=True), "dim_size"),
        (lambda src, index: strew.gather_scatter(src, None, index), "dim_size"),
        (lambda src, index: strew.scatter_nd(src, index[:, None]), "shape"),
        (lambda src, index: strew.bincount(index), "length"),
        (lambda src, index: strew.Plan(index), "dim_size"),
    ],
)
def test_a_stray_index_does_not_size_the_result(library, call, instead):
    index = library.put(np.array([0, 2_000_000_000, 1], np.int32))
    with pytest.raises(IndexError, match=f"implies 2000000001 slots for 3 .*give {instead}"):
        call(library.put(SRC), index)


@pytest.mark.parametrize(
    ("op", "dtype", "slots", "options"),
    [
        ("scatter_var", "float64", 2**26, {}),
        ("scatter_softmax", "float32", 2**28, {}),
        ("scatter_logsumexp", "float32", 2**27, {}),
        ("scatter_mean", "float32", 2**28, {}),
        ("scatter_max", "float32", 2**28, {}),
        ("scatter_max", "float32", 2**27, {"return_arg": True}),
        ("scatter_add", "float16", 2**28, {}),
        ("scatter_add", "float32", 2**26, {"exact": True, "strategy": "direct"}),
        ("scatter_add", "float32", 2**28, {"strategy": "privatized"}),
        ("scatter_add", "float32", 2**28, {"nan": "skip"}),
        ("scatter_nd", "float32", 2**28, {"reduce": "assign"}),
        ("gather_scatter", "float32", 2**28, {"reduce": "mean"}),
    ],
)
def test_scratch_memory_counts_against_a_stray_index(library, op, dtype, slots, options):
    src, index = library.put(np.ones(1, dtype)), library.put(np.array([slots - 1]))
    indices = {"scatter_nd": [index[:, None]], "gather_scatter": [None, index]}.get(op, [index])
    with pytest.raises(IndexError, match=f"implies {slots} slots for 1 "):
        getattr(strew, op)(src, *indices, **options)


def test_what_is_stray_depends_on_the_whole_result():
    index = np.array([0, 2**20])
    assert strew.scatter_add(np.ones(2), index).shape == (2**20 + 1,)
    with pytest.raises(IndexError, match="stray"):
        strew.scatter_add(np.ones((2, 2**20), np.int8), index)
    with pytest.raises(IndexError, match="stray"):
        strew.scatter_nd(np.ones(2), np.stack([index, index], 1))
    assert strew.Plan(index, 2**20 + 1).dim_size == 2**20 + 1
