"""A plan that is saved, copied or damaged."""

import copy
import copyreg
import io
import pickle

import numpy as np
import pytest
from torch_calls import torch

import strew
import strew.torch
from strew._kernels import plan_index_start
from strew._plan import flatten, unflatten

INDEX = np.array([2, 0, -1, 2, 9, 0, 3, 1, 1, 3, 2])
SRC = 2 ** np.arange(len(INDEX))
SUMS = [int(SRC[slot == INDEX].sum()) for slot in range(4)]


def plan_of(index):
    return strew.Plan(index, 4, bounds="drop")


def sums_of(plan, src):
    """The product walks the groups, and the sum may read only the index."""
    assert strew.scatter_mul(src, plan).tolist() == [2**6, 2**15, 2**13, 2**15]
    return strew.scatter_add(src, plan).tolist()


def as_first_release_saved(storage, updates=INDEX.size, slots=4):
    class Pickler(pickle.Pickler):
        def reducer_override(self, value):
            if not isinstance(value, strew.Plan):
                return NotImplemented
            return copyreg.__newobj__, (strew.Plan,), vars(value)

    file = io.BytesIO()
    Pickler(file).dump(unflatten([storage], (updates, slots)))
    return file.getvalue()


def storage_of(plan):
    return flatten(plan)[0][0]


def gpu_storage():
    """What a GPU makes of INDEX: sorted slots, then their positions, both padded."""
    slots = np.append(np.where((INDEX < 0) | (INDEX > 3), 4, INDEX), 4)
    order = slots.argsort(kind="stable")
    header = np.array([0x01_6E_61_6C_70_53_01, len(INDEX) << 32 | 4]).view(np.int32)
    lists = slots[order], np.where(slots[order] == 4, 0, order), INDEX.clip(-1, 4), [0]
    return np.concatenate([header, *lists]).astype(np.int32)


def test_an_intact_plan_loads(library):
    plan, src = plan_of(library.put(INDEX)), library.put(SRC)
    for data in (pickle.dumps(plan), as_first_release_saved(storage_of(plan))):
        loaded = pickle.loads(data)
        # JAX unpickles every array on its default device.
        assert type(storage_of(loaded)) is type(src)
        beside = src if library.is_mutable else library.jax.numpy.asarray(SRC)
        assert sums_of(loaded, beside) == SUMS
    for copied in (copy.copy(plan), copy.deepcopy(plan)):
        assert sums_of(copied, src) == SUMS


def test_plans_of_offsets_and_of_nothing_load(library):
    for offsets, updates in (([1, 3, 3, 6], 7), ([0, 0], 0), ([0], 2)):
        plan = strew.Plan.from_offsets(library.put(np.array(offsets)), updates)
        for data in (
            pickle.dumps(plan),
            as_first_release_saved(storage_of(plan), updates, plan.dim_size),
        ):
            loaded = pickle.loads(data)
            src = library.put(SRC[:updates]) if library.is_mutable else SRC[:updates]
            src = src if library.is_mutable else library.jax.numpy.asarray(src)
            expected = [SRC[a:b].sum() for a, b in zip(offsets, offsets[1:], strict=False)]
            assert strew.scatter_add(src, loaded).tolist() == expected


def test_a_plan_from_a_gpu_loads_on_a_cpu():
    assert sums_of(pickle.loads(as_first_release_saved(gpu_storage())), SRC) == SUMS


def test_that_is_what_a_gpu_makes(cuda):
    storage = storage_of(plan_of(torch.tensor(INDEX, device=cuda)))
    assert storage.tolist() == gpu_storage().tolist()


@pytest.mark.parametrize("zipped", [True, False])
def test_torch_moves_a_plan_as_it_loads(device, zipped):
    for start, end in (("cpu", device), (device, "cpu")):
        file = io.BytesIO()
        plan = plan_of(torch.tensor(INDEX, device=start))
        torch.save({"plan": plan}, file, _use_new_zipfile_serialization=zipped)
        file.seek(0)
        loaded = torch.load(file, map_location=end, weights_only=True)["plan"]
        assert sums_of(loaded, torch.tensor(SRC, device=end)) == SUMS


def test_the_first_release_in_torchs_older_format(monkeypatch):
    files = []
    for damage in (0, 1):
        plan = plan_of(torch.tensor(INDEX))
        storage_of(plan)[plan_index_start(len(INDEX))] ^= damage
        with monkeypatch.context() as patch:
            patch.setattr(strew.Plan, "__getstate__", lambda plan: dict(vars(plan)))
            files.append(io.BytesIO())
            torch.save(plan, files[-1], _use_new_zipfile_serialization=False)
    intact, damaged = [torch.load(io.BytesIO(f.getvalue()), weights_only=False) for f in files]
    compiled = torch.compile(strew.scatter_add, fullgraph=True, backend="aot_eager")
    assert compiled(torch.tensor(SRC), intact).tolist() == SUMS
    assert sums_of(intact, torch.tensor(SRC)) == SUMS
    with pytest.raises(ValueError, match="damaged"):
        strew.scatter_add(torch.tensor(SRC), damaged)


def test_a_batch_of_plans_loads():
    plans = torch.vmap(plan_of)(torch.tensor(np.stack([INDEX, INDEX[::-1]])))
    for data in (pickle.dumps(plans), as_first_release_saved(storage_of(plans))):
        sums = torch.vmap(lambda plan: strew.scatter_add(torch.tensor(SRC), plan))(
            pickle.loads(data)
        )
        assert sums.tolist() == [SUMS, [SRC[INDEX[::-1] == slot].sum() for slot in range(4)]]


def flipped(data, bit):
    damaged = bytearray(data)
    damaged[bit // 8] ^= 1 << bit % 8
    return bytes(damaged)


def test_any_flipped_bit_of_the_index_is_an_error():
    data = pickle.dumps(plan_of(INDEX))
    entries = INDEX.clip(-1, 4).astype("<i4").tobytes()
    start = 8 * data.index(entries)
    for bit in range(start, start + 8 * len(entries)):
        with pytest.raises(ValueError, match="damaged"):
            pickle.loads(flipped(data, bit))


@pytest.mark.parametrize("name", ["dim_size", "shape", "crc32"])
def test_a_changed_size_is_an_error(name):
    state = plan_of(INDEX).__getstate__()
    state[name] = (1, len(INDEX)) if name == "shape" else state[name] ^ 1
    with pytest.raises(ValueError, match="damaged"):
        object.__new__(strew.Plan).__setstate__(state)


@pytest.mark.parametrize("built_by", ["cpu", "gpu"])
def test_a_flipped_bit_in_a_first_release_plan_is_an_error_or_is_never_read(built_by):
    storage = storage_of(plan_of(INDEX)) if built_by == "cpu" else gpu_storage()
    unread = set()
    for bit in range(8 * storage.nbytes):
        damaged = np.frombuffer(flipped(storage.tobytes(), bit), np.int32)
        try:
            loaded = pickle.loads(as_first_release_saved(damaged))
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            assert sums_of(loaded, SRC) == SUMS
            unread.add(bit // 32)
    # Three words of padding, and the positions of the two dropped updates.
    assert len(unread) == 5


class Pool(torch.nn.Module):
    def __init__(self, plan):
        super().__init__()
        self.plan = plan

    def forward(self, src):
        return strew.scatter_add(src, self.plan), strew.scatter_mul(src, self.plan)


def exported_with(storage):
    """The model, once it has been saved and loaded."""
    src, file = torch.tensor(SRC, device=storage.device), io.BytesIO()
    model = Pool(unflatten([storage], (len(INDEX), 4)))
    torch.export.save(torch.export.export(model, (src,), strict=False), file)
    file.seek(0)
    return torch.export.load(file).module(), src


def test_a_plan_within_an_exported_model_serves_any_device(device):
    for words in (storage_of(plan_of(INDEX)), gpu_storage()):
        model, src = exported_with(torch.tensor(words, device=device))
        sums, products = model(src)
        assert (sums.tolist(), products.tolist()) == (SUMS, [2**6, 2**15, 2**13, 2**15])


@pytest.mark.parametrize("word", [5, plan_index_start(len(INDEX))])
def test_a_damaged_plan_within_an_exported_model_is_an_error(device, word):
    storage = storage_of(plan_of(torch.tensor(INDEX, device=device))).clone()
    storage[word] ^= 1 << 28
    model, src = exported_with(storage)
    with pytest.raises(ValueError, match="damaged"):
        model(src)


def test_a_plan_that_was_built_here_is_not_checked(device, monkeypatch):
    monkeypatch.delattr("strew._saved_plans.rebuild")
    src = torch.tensor(SRC, dtype=torch.float64, device=device, requires_grad=True)
    index = torch.tensor(INDEX, device=device)

    def total(src):
        return strew.scatter_add(src, plan_of(index)).sum()

    for function in (total, torch.compile(total, backend="aot_eager", fullgraph=True)):
        gradient = torch.autograd.grad(function(src), src)[0]
        assert gradient.tolist() == ((INDEX >= 0) & (INDEX < 4)).tolist()
