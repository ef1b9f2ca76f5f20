"""The types that the strategies are compiled for, as dtype.h lists them."""

FLOAT_TYPES = {
    "bf16": "strew::bf16",
    "f16": "strew::f16",
    "f32": "float",
    "f64": "double",
    "f8e4m3": "strew::f8e4m3",
    "f8e5m2": "strew::f8e5m2",
}

VALUE_TYPES = FLOAT_TYPES | {
    "i32": "std::int32_t",
    "i64": "std::int64_t",
}
