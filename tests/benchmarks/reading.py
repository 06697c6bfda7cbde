"""Time `load` against plain pandas.read_csv on a wide numeric CSV. The goal is a ratio of at most 1.5."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_time, milliseconds, parser, print_header, print_row

from fsframework.files.loading import load


def write_table(path, samples, features):
    X = np.random.default_rng(0).normal(size=(samples, features))
    cells = ",".join(["%.5f"] * features)
    with path.open("w") as file:
        print("sample", *(f"gene{column}" for column in range(features)), "class", sep=",", file=file)
        for row, values in enumerate(X):
            print(f"S{row}", cells % tuple(values), "abc"[row % 3], sep=",", file=file)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--samples", type=int, default=500)
    arguments.add_argument("--features", type=int, default=20_000)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wide.csv")
        write_table(path, options.samples, options.features)
        plain = best_time(lambda: pd.read_csv(path), budget=10, repeats=3)
        ours = best_time(lambda: load(path), budget=10, repeats=3)
    print_header("Table", "pandas.read_csv (ms)", "load (ms)", "Ratio")
    size = f"{options.samples:,} x {options.features:,}"
    print_row(size, milliseconds(plain), milliseconds(ours), f"{ours / plain:.2f}")


if __name__ == "__main__":
    main()
