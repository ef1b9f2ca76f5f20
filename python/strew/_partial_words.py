"""How many int64 words a partial sum takes, by the name of its terms' dtype.

It is a table because torch.compile cannot trace a call to the native module.
"""

from strew import _native
from strew._dtypes import FLOAT, FORMATS

WORDS = {
    name: _native.partial_words(fmt.dlpack) for name, fmt in FORMATS.items() if fmt.kind == FLOAT
}
