"""Offsets that lack the last one, as EmbeddingBag's do."""

import numpy as np
import pytest
from torch_calls import torch

import strew

ADVICE = "both updates and include_last_offset=False"


@pytest.mark.parametrize("starts", [[0, 2, 4], [0], [0, 6, 6]])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_the_last_bag_runs_to_the_end(library, starts, dtype):
    rows, starts = np.arange(12.0).reshape(6, 2), np.array(starts, dtype)
    plan = strew.Plan.from_offsets(library.put(starts), 6, include_last_offset=False)
    expected = torch.nn.functional.embedding_bag(
        torch.arange(6), torch.tensor(rows), torch.tensor(starts).long(), mode="sum"
    )
    assert library.get(strew.scatter_add(library.put(rows), plan)).tolist() == expected.tolist()


def test_each_error_on_the_way_names_what_keeps_the_last_bag():
    rows, starts = torch.ones(6), torch.tensor([0, 2, 4])
    with pytest.raises(ValueError, match=ADVICE):
        strew.scatter_add(rows, strew.Plan.from_offsets(starts))
    with pytest.raises(ValueError, match=ADVICE):
        strew.scatter_add(rows, strew.Plan.from_offsets(starts, 6), dim_size=3)
    with pytest.raises(ValueError, match=ADVICE):
        torch.vmap(strew.Plan.from_offsets)(starts[None])
    with pytest.raises(ValueError, match="updates must be given"):
        strew.Plan.from_offsets(starts, include_last_offset=False)
