"""Turns graphs and text into index files for `./dev bench --sweep N --index FILE`."""

import argparse
import re
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def index_of(path: Path) -> NDArray[np.int64]:
    if path.suffix == ".npz":
        return np.asarray(np.load(path)["edges"][1], np.int64)
    if path.suffix == ".csv":
        return np.loadtxt(path, np.int64, delimiter=",", skiprows=1, usecols=(0, 1)).T.ravel()
    ids: dict[bytes, int] = {}
    words = re.findall(rb"\w+|\S", path.read_bytes())
    return np.array([ids.setdefault(word, len(ids)) for word in words], np.int64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where NAME.index goes")
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        help=".npz with `edges` of 2 rows; .csv of undirected edges under a header; else text",
    )
    arguments = parser.parse_args()
    for path in arguments.inputs:
        try:
            index = index_of(path)
            arguments.folder.mkdir(parents=True, exist_ok=True)
            np.savetxt(arguments.folder / f"{path.stem}.index", index, "%d")
        except (OSError, EOFError, ValueError, LookupError, zipfile.BadZipFile) as error:
            parser.error(f"{path}: {error}")


if __name__ == "__main__":
    main()
