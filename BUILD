exports_files(["LICENSE"])

# The packages that use the ops as a user would.
package_group(
    name = "above_ops",
    packages = [
        "//bench/...",
        "//examples/...",
        "//tests/...",
    ],
)
