"""The peak of extra memory in a selection, as a multiple of X's size. With --bed, that of a process on genotypes."""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import harness
import numpy as np
from threadpoolctl import threadpool_limits

from fsframework import FeatureSelector

SHAPES = {  # samples, features, type, the share of empty cells
    "int8, wide": (2000, 100_000, np.int8, 0),
    "int8, tall": (200_000, 500, np.int8, 0),
    "float32, wide": (2000, 25_000, np.float32, 0.01),
    "float32, tall": (100_000, 500, np.float32, 0.01),
}
RECIPES = {name: {"name": name} for name in ("sparse_model", "fisher", "hsic", "kernel_relevance", "mrmr")}
RECIPES["auto"] = "auto"
WARM_UP_ROWS, WARM_UP_COLUMNS = 5000, 1100
N_CAUSES, K, AT_ONCE = 10, 20, 100


def genotypes(random, frequencies, n):
    draws = random.integers(256, size=(2, n, len(frequencies)), dtype=np.uint8)
    return (draws < (256 * frequencies).astype(np.uint8)).sum(axis=0, dtype=np.int8)


def outcome(random, causes):
    """A real target, and three covariates."""
    covariates = random.standard_normal((len(causes), 3))
    return 0.5 * causes.sum(axis=1) + covariates[:, 0] + random.standard_normal(len(causes)), covariates


def mapped_problem(file, n, d, dtype, empty):
    random, X = np.random.default_rng(0), np.lib.format.open_memmap(file, "w+", dtype, (n, d))
    frequencies = random.uniform(0.05, 0.5, d)
    for start in range(0, n, AT_ONCE):
        is_whole = dtype is np.int8
        X[start : start + AT_ONCE] = (
            genotypes(random, frequencies, AT_ONCE) if is_whole else random.normal(size=(AT_ONCE, d))
        )
    y, covariates = outcome(random, np.array(X[:, :N_CAUSES]))
    if empty:
        X.flat[random.integers(X.size, size=int(empty * X.size))] = np.nan
    X.flush()
    return np.load(file, mmap_mode="r"), y, covariates


def peak(recipe, X, y, covariates):
    rows = slice(WARM_UP_ROWS)  # so that importing and compiling do not count
    FeatureSelector(K, recipe).fit(np.array(X[rows, :WARM_UP_COLUMNS]), y[rows])
    tracemalloc.start()
    FeatureSelector(K, recipe).fit(X, y, covariates=covariates)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / X.nbytes


def write_genotypes(folder, n, d):
    """PLINK's three files with one call in a hundred missing, and a table of covariates. n is a multiple of 4."""
    random, codes, missing = np.random.default_rng(0), np.array([3, 2, 0], dtype=np.uint8), 1
    with (folder / "x.bed").open("wb") as file:
        file.write(bytes([0x6C, 0x1B, 1]))
        for start in range(0, d, AT_ONCE):
            calls = genotypes(random, random.uniform(0.05, 0.5, AT_ONCE), n)
            if not start:
                y, covariates = outcome(random, calls[:, :N_CAUSES])
            coded = codes.take(calls.T)
            coded.flat[random.integers(coded.size, size=coded.size // 100)] = missing
            file.write((coded[:, 0::4] | coded[:, 1::4] << 2 | coded[:, 2::4] << 4 | coded[:, 3::4] << 6).tobytes())
    (folder / "x.bim").write_text("".join(f"1 rs{j} 0 {j} A G\n" for j in range(d)))
    (folder / "x.fam").write_text("".join(f"f{i} s{i} 0 0 1 {1 + case}\n" for i, case in enumerate(y > np.median(y))))
    lines = (f"s{i} {' '.join(map(str, row))}\n" for i, row in enumerate(covariates))
    (folder / "covariates.txt").write_text("IID pc1 pc2 pc3\n" + "".join(lines))


def measure_bed(folder, n, d):
    write_genotypes(folder, n, d)
    (folder / "recipe.toml").write_text('[[stages]]\nname = "sparse_model"\nloss = "logistic"\n')
    command = f"select x.bed -k {K} --recipe recipe.toml --labels covariates.txt --adjust pc1 --adjust pc2 --adjust pc3"
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "fsframework", *command.split()], cwd=folder, check=True)
    kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"{time.perf_counter() - started:.0f} s, and a peak of {kilobytes * 1024 / 1e9:.2f} GB")


def main(folder):
    parser = harness.parser(__doc__)
    parser.add_argument("--bed", nargs=2, type=int, metavar=("SAMPLES", "VARIANTS"))
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    arguments = parser.parse_args()
    if arguments.bed:
        measure_bed(folder, *arguments.bed)
        return
    problems = [mapped_problem(folder / f"{name}.npy", *shape) for name, shape in SHAPES.items()]
    harness.print_header("classes / real, adjusted", *SHAPES)
    for name in arguments.recipes:
        cells = []
        for X, y, covariates in problems:
            is_case = y > np.median(y)
            adjusted = peak(RECIPES[name], X, is_case if name in ("fisher", "mrmr") else y, covariates)
            cells.append(f"{peak(RECIPES[name], X, is_case, None):.2f} / {adjusted:.2f}")
        harness.print_row(name, *cells)


if __name__ == "__main__":
    with threadpool_limits(1), tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
