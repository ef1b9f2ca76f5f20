"""Scatters, gathers and histograms of data that is split over several processes or devices.

Every rank makes the same call on its own part, which may be empty. For tensors, `group` is a
torch.distributed process group, by default the whole world. For JAX's arrays it names an axis of
the `jax.shard_map` that the call is in. With `exact`, the result has the bits of one call on all
the data, however that is split.
"""

from strew.distributed import _split_updates
from strew.distributed._gather import gather, gather_scatter
from strew.distributed._histogram import histogram
from strew.distributed._plan import Plan
from strew.distributed._scatter import scatter

__all__ = ["Plan", "gather", "gather_scatter", "histogram", "scatter"]

_split_updates.register()
