"""The libraries that the program has imported. `loaded.torch` is that module, or None.

torch.compile would walk all of `sys.modules` to trace one look-up there, and fail if that imported
something. It reads an attribute by itself.
"""

import sys
from typing import Any


class _Modules:
    cupy: Any = None
    jax: Any = None
    numpy: Any = None
    torch: Any = None


loaded = _Modules()
loaded.__dict__ = sys.modules
