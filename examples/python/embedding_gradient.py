"""The gradient of a bf16 embedding table, and its error beside PyTorch's.

A frequent token gets thousands of updates. Rounding after each one loses most of them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

import strew

VOCABULARY, WIDTH, TOKENS = 1_000, 64, 100_000


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    frequencies = 1 / torch.arange(1, VOCABULARY + 1, device=device)
    tokens = torch.multinomial(frequencies, TOKENS, replacement=True)
    upstream = (torch.randn(TOKENS, WIDTH, device=device) + 1).bfloat16()

    def gradient(look_up: Callable[[Tensor], Tensor], dtype: torch.dtype) -> Tensor:
        table = torch.zeros(VOCABULARY, WIDTH, dtype=dtype, device=device, requires_grad=True)
        return torch.autograd.grad(look_up(table), table, upstream.to(dtype))[0].double()

    look_ups: dict[str, Callable[[Tensor], Tensor]] = {
        "index_select": lambda table: table.index_select(0, tokens),
        "embedding": lambda table: torch.nn.functional.embedding(tokens, table),
        "Strew": lambda table: strew.gather(table, tokens),
    }
    truth = gradient(look_ups["embedding"], torch.float64)
    for name, look_up in look_ups.items():
        error = (gradient(look_up, torch.bfloat16) - truth).norm() / truth.norm()
        print(f"{name:12} relative error {error:.5f}")


if __name__ == "__main__":
    main()
