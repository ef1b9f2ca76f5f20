"""PyTorch's side of Strew. Importing it registers `torch.ops.strew`.

The first call on a tensor does that too, so only a program that loads an exported or scripted model
has to import it.
"""

from strew.torch import _framework as _framework
from strew.torch._lowering import decompositions, lower
from strew.torch._takeover.switch import disable, enable
from strew.torch._takeover.tally import report

__all__ = ["decompositions", "disable", "enable", "lower", "report"]
