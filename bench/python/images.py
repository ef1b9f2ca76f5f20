"""Times the image ops that raise in PyTorch's deterministic mode, with `strew.torch.enable()`.

Each row is one backward pass, or for the loss its forward pass, beside PyTorch's default kernel.
"""

import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F
from job import Call, Data, milliseconds
from torch import Tensor

import strew


def backward_of(op: Callable[..., Tensor], *inputs: Tensor) -> Call:
    inputs = tuple(x.detach().requires_grad_() for x in inputs)
    result = op(*inputs)
    gradient = torch.randn_like(result)
    return lambda: torch.autograd.grad(result, inputs, gradient, retain_graph=True)


def calls_of(data: Data) -> dict[str, Call]:
    image, volume = data.normal(8, 32, 256, 256), data.normal(4, 16, 32, 64, 64)
    target = data.uniform(32, 8 * 256 * 256).view(8, 256, 256)

    def sampled(x: Tensor, mode: str, jitter: float = 0) -> Call:
        """The grid turns and stretches the image a little. `jitter` is in pixels."""
        rank = x.ndim - 2
        warp = torch.eye(rank, rank + 1, device=x.device) + data.normal(len(x), rank, rank + 1) / 10
        grid = F.affine_grid(warp, list(x.shape), align_corners=False)
        grid += 2 * jitter / x.shape[-1] * data.normal(*grid.shape)
        return backward_of(lambda y, at: F.grid_sample(y, at, mode, align_corners=False), x, grid)

    return {
        "grid_sample": sampled(image, "bilinear"),
        "grid_sample, jittered": sampled(image, "bilinear", jitter=4),
        "grid_sample, nearest": sampled(image, "nearest"),
        "grid_sample, bicubic": sampled(image, "bicubic"),
        "grid_sample, 3-D": sampled(volume, "bilinear"),
        "interpolate, bicubic": backward_of(lambda x: F.interpolate(x, None, 2, "bicubic"), image),
        "adaptive_avg_pool2d": backward_of(lambda x: F.adaptive_avg_pool2d(x, 100), image),
        "adaptive_max_pool2d": backward_of(lambda x: F.adaptive_max_pool2d(x, 100), image),
        "max_pool3d": backward_of(lambda x: F.max_pool3d(x, 3, 2), volume),
        "avg_pool3d": backward_of(lambda x: F.avg_pool3d(x, 3, 2), volume),
        "nll_loss, 2-D": lambda: F.nll_loss(image, target),
    }


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This needs a CUDA GPU. On the CPU, PyTorch's own image ops are deterministic.")
    print(f"{'milliseconds':24}{'PyTorch':>10}{'Strew':>10}")
    for name, call in calls_of(Data("cuda", 0, compiles=False)).items():
        stock = milliseconds({name: call}, True, runs=5)[name]
        torch.use_deterministic_algorithms(True)
        with strew.torch.enable():
            ours = milliseconds({name: call}, True, runs=5)[name]
        torch.use_deterministic_algorithms(False)
        print(f"{name:24}{stock:10.3f}{ours:10.3f}", flush=True)


if __name__ == "__main__":
    main()
