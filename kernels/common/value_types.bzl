"""The types that scatters reduce. Each back end compiles one translation unit for each."""

VALUE_TYPES = {
    "bf16": "strew::bf16",
    "f16": "strew::f16",
    "f32": "float",
    "f64": "double",
    "f8e4m3": "strew::f8e4m3",
    "f8e5m2": "strew::f8e5m2",
    "i32": "std::int32_t",
    "i64": "std::int64_t",
}
