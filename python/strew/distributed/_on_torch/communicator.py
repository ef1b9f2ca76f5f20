"""The collectives of torch.distributed. Tensors travel as bytes, since it lacks some dtypes."""

import zlib
from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import torch
import torch.distributed as dist
from torch.autograd import forward_ad

from strew._framework import Array
from strew._gather import gather
from strew._scatter import scatter
from strew.distributed._communicator import Communicator, Prepared
from strew.distributed._on_torch.linear import apply_linear
from strew.torch._framework import TORCH

_ERRORS = (IndexError, ValueError, TypeError)


def _as_bytes(rows: Array) -> Array:
    # A tensor of one element or none is contiguous with any strides, which `view` would refuse.
    line = rows.contiguous().as_strided((rows.numel(),), (1,))
    return line.view(torch.uint8).view(len(rows), prod(rows.shape[1:]) * rows.itemsize)


class TorchCommunicator(Communicator):
    on = TORCH

    def __init__(self, group: Any, beside: Array) -> None:
        if not dist.is_initialized():
            raise ValueError("there is no process group: call torch.distributed.init_process_group")
        self.group = group
        self._device = beside.device
        self.count = dist.get_world_size(group)
        self._rank = dist.get_rank(group)
        if self.rank < 0:
            raise ValueError("group does not have this process in it")

    @property
    def rank(self) -> int:
        return self._rank

    def own_rows(self, size: int) -> int:
        return self._shard_lengths(size)[self.rank]

    def check_arguments(self, prepare: Callable[[], tuple[Prepared, dict[str, Any]]]) -> Prepared:
        failure = None
        try:
            prepared, terms = prepare()
            report: Any = {name: repr(value) for name, value in terms.items()}
        except Exception as error:
            failure = error
            report = next((k for k in _ERRORS if isinstance(error, k)), RuntimeError), str(error)
        reports: list[Any] = [None] * self.count
        # NCCL sends objects through the current GPU.
        with torch.cuda.device(self._device.index if self._device.type == "cuda" else -1):
            dist.all_gather_object(reports, report, self.group)
        for rank, other in enumerate(reports):
            if isinstance(other, tuple):
                raise other[0](f"on rank {rank}: {other[1]}") from failure
        for rank, other in enumerate(reports):
            for name, value in reports[0].items():
                if other.get(name) != value:
                    raise ValueError(
                        f"{name} is {value} on rank 0, but {other.get(name)} on rank {rank}"
                    )
        return prepared

    def check_index(self, name: str, index: Array, is_bad: Array, size: int) -> Array:
        if is_bad.any():
            first = int(is_bad.nonzero()[0])
            raise IndexError(
                f"{name}[{first}] is {int(index[first])}, which is out of range for size {size}"
            )
        return index

    def describe_derivatives(self, name: str, array: Array) -> dict[str, Any]:
        return {
            f"{name}.requires_grad": array.requires_grad and torch.is_grad_enabled(),
            f"whether {name} has a tangent": forward_ad.unpack_dual(array).tangent is not None,
        }

    def all_gather(self, array: Array) -> Array:
        gathered = array.new_empty((self.count, *array.shape))
        if gathered.numel() > 0:
            dist.all_gather(list(_as_bytes(gathered)), _as_bytes(array[None])[0], self.group)
        return gathered

    def all_gather_present(self, array: Array, is_present: bool) -> Array:
        present = self.all_gather(torch.tensor(is_present, device=self._device))
        extremes = gather(self.all_gather(array), present.nonzero()[:, 0])
        # This is checked now, since a GPU would report it later, at a different call on each rank.
        if not extremes.double().isfinite().all():
            raise ValueError("x holds NaN or infinity on some rank, so its range is not finite")
        return extremes

    def describe_edges(self, edges: Array) -> object:
        values = edges.double()
        if not (values[1:] >= values[:-1]).all():
            raise ValueError("bins has an edge that is below the one before it, or is NaN")
        digest = zlib.crc32(values.cpu().numpy().tobytes())
        return f"{len(edges) - 1} from {values[0]:g} to {values[-1]:g} (checksum {digest:08x})"

    def all_to_all(self, parts: Array) -> Array:
        return self.all_to_all_rows(parts, [1] * self.count, [1] * self.count)

    def all_to_all_rows(self, rows: Array, sent: list[int], received: list[int]) -> Array:
        """Sends the next `sent[r]` rows to rank `r`, and receives `received[r]` from it."""
        arrived = rows.new_empty((sum(received), *rows.shape[1:]))
        if 0 not in rows.shape[1:]:
            dist.all_to_all_single(_as_bytes(arrived), _as_bytes(rows), received, sent, self.group)
        return arrived

    def all_reduce(self, table: Array) -> None:
        """Sums float32 or float64 in place. Every rank gets the same bits."""
        if table.numel() > 0:
            dist.all_reduce(table, group=self.group)

    def join_shards(self, rows: Array, size: int) -> Array:
        if len(rows) < self.share(size):
            padded = rows.new_zeros((self.share(size), *rows.shape[1:]))
            padded[: len(rows)] = rows
            rows = padded
        return self.all_gather(rows).flatten(0, 1)[:size]

    def replicate(self, rows: Array, size: int, exact: bool) -> Array:
        join = partial(self.join_shards, size=size)
        return apply_linear(join, partial(self._sum_to_shards, exact=exact), rows)

    def _sum_to_shards(self, whole: Array, exact: bool) -> Array:
        lengths = self._shard_lengths(len(whole))
        own = lengths[self.rank]
        parts = self.all_to_all_rows(whole, lengths, [own] * self.count)
        places = torch.arange(own, device=whole.device).repeat(self.count)
        return scatter(parts, places, 0, own, exact=exact)

    def _shard_lengths(self, size: int) -> list[int]:
        share = self.share(size)
        return [min(max(size - rank * share, 0), share) for rank in range(self.count)]
