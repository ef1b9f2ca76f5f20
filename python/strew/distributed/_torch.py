"""Ranks on torch.distributed. Tensors travel as bytes, since Gloo and NCCL lack some dtypes."""

import zlib
from collections.abc import Callable
from math import prod
from typing import Any

import torch
import torch.distributed as dist
from torch.autograd import forward_ad

from strew._framework import Array
from strew._gather import gather
from strew._histogram import bincount
from strew.distributed._communicator import Communicator, Prepared
from strew.torch._framework import TORCH

_ERRORS = (IndexError, ValueError, TypeError)


def _as_bytes(rows: Array) -> Array:
    width = prod(rows.shape[1:]) * rows.itemsize
    return rows.contiguous().view(-1).view(torch.uint8).view(len(rows), width)


class TorchCommunicator(Communicator):
    on = TORCH

    def __init__(self, group: Any, beside: Array) -> None:
        if not dist.is_initialized():
            raise ValueError("there is no process group: call torch.distributed.init_process_group")
        self._group = group
        self._device = beside.device
        self.count = dist.get_world_size(group)
        self.rank = dist.get_rank(group)
        if self.rank < 0:
            raise ValueError("group does not have this process in it")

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
            dist.all_gather_object(reports, report, self._group)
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

    def check_index(self, index: Array, is_bad: Array, slots: int) -> Array:
        if is_bad.any():
            first = int(is_bad.nonzero()[0])
            raise IndexError(
                f"index[{first}] is {int(index[first])}, which is out of range for size {slots}"
            )
        return index

    def check_differentiable(self, name: str, array: Array) -> None:
        has_tangent = forward_ad.unpack_dual(array).tangent is not None
        if has_tangent or (array.requires_grad and torch.is_grad_enabled()):
            raise ValueError(
                f"{name} {'has a tangent' if has_tangent else 'requires a gradient'}, but a "
                "distributed call has no derivative in PyTorch: detach it"
            )

    def all_max(self, number: int) -> int:
        return int(self.all_gather(torch.tensor(number, device=self._device)).max())

    def all_gather(self, array: Array) -> Array:
        gathered = array.new_empty((self.count, *array.shape))
        if gathered.numel() > 0:
            dist.all_gather(list(_as_bytes(gathered)), _as_bytes(array[None])[0], self._group)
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
        return self._all_to_all_rows(parts, [1] * self.count, [1] * self.count)

    def send_to_owners(self, src: Array, slots: Array, share: int) -> tuple[Array, Array]:
        owners = torch.where(slots < 0, self.count, slots // share)
        counts = bincount(owners, length=self.count, bounds="drop")
        sent, received = counts.tolist(), self.all_to_all(counts).tolist()
        order = owners.argsort()[: sum(sent)]
        rows = self._all_to_all_rows(gather(src, order), sent, received)
        return rows, self._all_to_all_rows(slots[order], sent, received)

    def copies_sent(self) -> float:
        return (self.count - 1) / self.count

    def own_rows(self, rows: Array, slots: int) -> Array:
        return rows[: max(slots - self.rank * len(rows), 0)]

    def _all_to_all_rows(self, rows: Array, sent: list[int], received: list[int]) -> Array:
        arrived = rows.new_empty((sum(received), *rows.shape[1:]))
        if 0 not in rows.shape[1:]:
            dist.all_to_all_single(_as_bytes(arrived), _as_bytes(rows), received, sent, self._group)
        return arrived
