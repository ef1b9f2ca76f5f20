"""What the tests of the repository's own scripts share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

needs_checkout = pytest.mark.skipif(not (ROOT / "dev").exists(), reason="this is not a checkout")


def stand_in(path, script=""):
    """Writes a shell script that takes the place of a program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
