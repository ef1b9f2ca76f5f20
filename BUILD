exports_files(["LICENSE"])

# Strew's folders are layers. Each group holds the layers that may use the one it is named for.

package_group(
    name = "above_ops",
    packages = [
        "//bench/...",
        "//examples/...",
        "//tests/...",
    ],
)

package_group(
    name = "above_kernels",
    includes = [":above_ops"],
    packages = ["//ops/..."],
)
