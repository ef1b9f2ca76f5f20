"""The image ops that PyTorch has no deterministic CUDA kernel for, against its own kernels."""

import pytest
from enabling import enabled, needs_enable, taken
from opinfo import assert_no_further_off, copied, op_named, outcome, widened
from torch_calls import torch

import strew

pytestmark = needs_enable
F = torch.nn.functional

# Each sampled op, and the kernels that its samples must reach.
KERNELS = {
    "grid_sample": ["grid_sampler_2d_backward", "grid_sampler_3d_backward"],
    "interpolate.bicubic": ["upsample_bicubic2d_backward"],
    "adaptive_avg_pool2d": ["adaptive_avg_pool2d_backward"],
    "adaptive_avg_pool3d": ["adaptive_avg_pool3d_backward"],
    "adaptive_max_pool2d": ["adaptive_max_pool2d_backward"],
    "adaptive_max_pool3d": ["adaptive_max_pool3d_backward"],
    "fractional_max_pool2d": ["fractional_max_pool2d_backward"],
    "fractional_max_pool3d": ["fractional_max_pool3d_backward"],
    "max_pool3d": ["max_pool3d_with_indices_backward"],
    "avg_pool3d": ["avg_pool3d_backward"],
    "nll_loss": ["nll_loss2d_forward"],
}


@pytest.fixture(autouse=True)
def on_the_cpu_too(monkeypatch):
    """The stand-ins are the same code on both devices, so the CPU can test them."""
    from strew.torch._takeover import switch

    ours = {name: f for name, f in switch._ONLY_ON_CUDA.items() if not name.startswith("cudnn")}
    monkeypatch.setattr(switch, "_STAND_INS", switch._STAND_INS | ours)


def results(call, *inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    result = call(*inputs)
    generator = torch.Generator().manual_seed(0)
    gradient = torch.randn(result.shape, generator=generator).to(result)
    return [result.detach(), *torch.autograd.grad(result, inputs, gradient)]


def check(kernel, call, *inputs):
    stock = results(call, *inputs)
    with enabled():
        ours = results(call, *inputs)
        assert taken(kernel) == 1
    torch.testing.assert_close(ours, stock, rtol=1e-11, atol=1e-11)


def normal(device, *shape, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(1)).to(device, dtype)


@pytest.mark.parametrize("name", KERNELS)
def test_pytorchs_samples(device, name):
    op, calls = op_named(f"nn.functional.{name}"), dict.fromkeys(KERNELS[name], 0)

    def call(*arguments, **options):
        result = op(*arguments, **options)
        return result[0] if isinstance(result, tuple) else result

    for dtype in (torch.float64, torch.float32, torch.bfloat16):
        if dtype not in op.supported_backward_dtypes(device):
            continue
        samples = list(op.sample_inputs(device, dtype, requires_grad=True))
        # max_pool3d has over a thousand.
        for sample in samples[:: 1 + len(samples) // 100]:
            stock = outcome(call, copied(sample))
            with enabled():
                ours = outcome(call, copied(sample))
                calls = {kernel: count + taken(kernel) for kernel, count in calls.items()}
            assert [(x.dtype, x.shape) for x in ours] == [(x.dtype, x.shape) for x in stock]
            if dtype is not torch.bfloat16:
                torch.testing.assert_close(
                    ours, stock, equal_nan=True, msg=f"{sample}: {{}}".format
                )
            else:
                assert_no_further_off(ours, stock, outcome(call, widened(sample)), sample)
    assert all(calls.values()), calls


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "pixels"),
    [
        *[
            (mode, pixels)
            for mode in ("bilinear", "nearest", "bicubic")
            for pixels in [(5, 7), (1, 4)]
        ],
        *[(mode, (3, 4, 5)) for mode in ("bilinear", "nearest")],
    ],
)
def test_every_mode_of_grid_sample(device, mode, pixels, padding, align_corners):
    rank = len(pixels)
    image = normal(device, 2, *pixels, 3).movedim(-1, 1)
    # Many points are several reflections away.
    grid = 2 * normal(device, 2, *(6,) * rank, rank)
    by_cudnn = device == "cuda" and (mode, rank, padding, align_corners) == (
        "bilinear",
        2,
        "zeros",
        True,
    )
    kernel = "cudnn_grid_sampler_backward" if by_cudnn else f"grid_sampler_{rank}d_backward"
    check(kernel, lambda x, at: F.grid_sample(x, at, mode, padding, align_corners), image, grid)


def test_grid_sample_of_a_constant_image(device):
    image = normal(device, 1, 2, 4, 4)
    call = lambda at: F.grid_sample(image, at, align_corners=False)  # noqa: E731
    check("grid_sampler_2d_backward", call, normal(device, 1, 3, 3, 2))


def test_grid_sample_does_not_depend_on_the_order_of_the_points(device):
    image = normal(device, 1, 2, 8, 8, dtype=torch.float32).requires_grad_()
    grid = normal(device, 1, 1, 200_000, 2, dtype=torch.float32) / 2
    gradient = normal(device, 1, 2, 1, 200_000, dtype=torch.float32) ** 5

    def of_image(order):
        result = F.grid_sample(image, grid[:, :, order], align_corners=False)
        return torch.autograd.grad(result, image, gradient[..., order])[0]

    orders = (
        torch.arange(200_000),
        torch.randperm(200_000, generator=torch.Generator().manual_seed(2)),
    )
    assert not torch.equal(*map(of_image, orders))
    with enabled():
        assert torch.equal(*map(of_image, orders))


def test_infinity_and_nan_reach_only_their_pixels(device):
    image = torch.ones(1, 1, 1, 3, device=device, requires_grad=True)
    grid = torch.tensor([[[[-1, 0], [0, 0], [1, 0], [1e30, 0]]]], device=device)
    gradient = torch.tensor([[[[torch.inf, torch.nan, 0.1, 5]]]], device=device)
    with enabled():
        F.grid_sample(image, grid, "nearest", align_corners=True).backward(gradient)
    torch.testing.assert_close(image.grad, gradient[..., :3], rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("scale", [(0.3, 0.55), (2.0, 3.7), (1.0, 0.1)])
def test_bicubic_resizing(device, scale, align_corners, antialias):
    options = dict(mode="bicubic", align_corners=align_corners, antialias=antialias)
    kernel = f"upsample_bicubic2d{'_aa' if antialias else ''}_backward"
    check(kernel, lambda x: F.interpolate(x, None, scale, **options), normal(device, 2, 3, 17, 13))


@pytest.mark.parametrize("antialias", [False, True])
def test_an_image_that_keeps_its_size_is_copied(device, antialias):
    """With antialiasing, PyTorch's own gradient on the CPU is wrong here."""
    image = normal(device, 1, 2, 17, 13).requires_grad_()
    with enabled():
        F.interpolate(image, None, 1.02, "bicubic", antialias=antialias).backward(image.detach())
    assert torch.equal(image.grad, image)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_weighted_loss_that_ignores_some_pixels(device, reduction):
    target = (normal(device, 2, 9, 9).abs() * 2).long().clamp(max=4)
    target[target == 4] = 255
    weight = normal(device, 4).abs()
    call = lambda x: F.cross_entropy(x, target, weight, ignore_index=255, reduction=reduction)  # noqa: E731
    check("nll_loss2d_forward", call, normal(device, 2, 4, 9, 9))


def test_outside_deterministic_mode_they_are_pytorchs(device):
    with enabled(deterministic=False):
        results(lambda x: F.adaptive_avg_pool2d(x, 3), normal(device, 1, 1, 7, 7))
    calls = strew.torch.report()["adaptive_avg_pool2d_backward"]
    assert calls == (0, {"outside deterministic mode": 1})
