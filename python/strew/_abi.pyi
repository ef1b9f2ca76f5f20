"""The C API's enumerations and other facts about the ops, from native/abi_module.cc."""

from typing import TypedDict

class _DType(TypedDict):
    name: str
    is_integer: bool
    is_complex: bool
    is_signed: bool
    bits: int
    dlpack: int
    widens_to: list[str]

DTYPES: list[_DType]
RESULT_FIELDS: list[str]

SUM: int
MUL: int
MEAN: int
MIN: int
MAX: int
ASSIGN: int
BOUNDS_ERROR: int
BOUNDS_DROP: int
BOUNDS_WRAP: int
BOUNDS_CLIP: int
AUTOMATIC: int
DIRECT: int
PRIVATIZED: int
SEGMENTED: int
GROUPED: int
PARTITIONED: int
FILL_NONE: int
FILL_REAL: int
FILL_INTEGER: int
FILL_IDENTITY: int
INDEX_TENSOR: int
INDEX_OFFSETS: int
INDEX_COORDINATES: int
INDEX_PLAN: int
INDEX_FAN_IN: int
SIDE_SLOT: int
SIDE_SOURCE: int
SIDE_UPDATE: int
FETCH_ADD: int
FETCH_SUB: int
FETCH_MUL: int
FETCH_DIV: int
FETCH_MOD: int
FETCH_AND: int
FETCH_OR: int
FETCH_XOR: int
FETCH_LSHIFT: int
FETCH_RSHIFT: int
FETCH_MIN: int
FETCH_MAX: int
COMPARE_EXCHANGE: int
SOFTMAX: int
LOG_SOFTMAX: int
LOGSUMEXP: int
VARIANCE: int
MAX_RANK: int
MAX_SLOTS: int
PLAN_BLOCK_UPDATES: int
PLAN_HEADER_WORDS: int
PLAN_BLOCK_GROUP_WORDS: int
PLAN_BLOCK_WORDS: int
