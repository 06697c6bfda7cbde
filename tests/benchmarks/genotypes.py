"""A logistic path on a PLINK file with missing calls and covariates, against adelie's SNP matrix, on one thread.

The covariates' own model is the offset of both. Each solver runs at its default tolerance, and neither time includes
reading the file. adelie's side runs in its own interpreter.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import numpy as np
import scipy.sparse

N_ALPHAS, FALL = 50, 0.93


def with_adelie(folder):
    import adelie

    given, file = np.load(folder / "problem.npz"), adelie.io.snp_unphased(str(folder / "calls.snpdat"))
    file.write(np.load(folder / "calls.npy", mmap_mode="r"))
    X, y = adelie.matrix.snp_unphased(file), given["y"]
    started = time.perf_counter()
    options = {"offsets": given["offset"], "lmda_path": given["alphas"] / len(y), "early_exit": False}
    state = adelie.grpnet(X, adelie.glm.binomial(y), progress_bar=False, n_threads=1, **options)
    np.savez(folder / "adelie.npz", seconds=time.perf_counter() - started, intercepts=state.intercepts)
    scipy.sparse.save_npz(folder / "weights.npz", state.betas)


def objective(X, y, offset, alpha, w, intercept):
    calls = np.asarray(X[:, np.flatnonzero(w)])
    predictions = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls) @ w[w != 0] + intercept + offset
    return np.logaddexp(0, (1 - 2 * y) * predictions).sum() + alpha * np.abs(w).sum()


def main(folder):
    from memory import write_genotypes

    import fsframework

    parser = harness.parser(__doc__)
    parser.add_argument("--adelie", metavar="PYTHON", required=True, help="an interpreter that has adelie installed")
    parser.add_argument("--shape", nargs=2, type=int, default=[20_000, 200_000])
    parser.add_argument("--active", type=int, default=1000)
    arguments = parser.parse_args()
    write_genotypes(folder, *arguments.shape)
    loaded, covariates = (
        fsframework.load(folder / "x.bed"),
        np.loadtxt(folder / "covariates.txt", skiprows=1, usecols=(1, 2, 3)),
    )
    X, y = loaded.X, 1.0 * (np.asarray(loaded.y) == np.max(loaded.y))
    model = {"loss": "logistic", "sparsity": "l1", "fit_intercept": True, "task": "classes"}
    offset = covariates @ fsframework.solve(covariates, y, alpha=0, **model).weights @ [-1, 1]

    def path(alphas):
        return fsframework.solve_path(X, y, alphas, offset=offset, **model)

    largest = fsframework.solve_path(X[:, :100], y, offset=offset, **model)[0].alpha  # the causes come first
    last = 1.3 * np.sqrt(len(y))  # where noise begins to enter
    while (n_active := len(path([last])[0].support)) < arguments.active:
        last *= FALL if n_active < arguments.active / 2 else FALL**0.3
    alphas, started = np.geomspace(largest, last, N_ALPHAS), time.perf_counter()
    ours, seconds, peak = path(alphas), time.perf_counter() - started, harness.peak_megabytes()
    print(
        f"fsframework: {seconds:.1f} s to {n_active} active features, with a peak of {peak / 1000:.2f} GB", flush=True
    )

    np.save(folder / "calls.npy", X.stored)
    np.savez(folder / "problem.npz", y=y, offset=offset, alphas=alphas)
    subprocess.run([arguments.adelie, __file__, "--with-adelie", folder], check=True)
    theirs, weights = np.load(folder / "adelie.npz"), scipy.sparse.load_npz(folder / "weights.npz")
    value = objective(X, y, offset, last, weights[-1].toarray()[0], theirs["intercepts"][-1])
    print(f"adelie: {theirs['seconds']:.1f} s, which is {theirs['seconds'] / seconds:.1f} times as long")
    print(f"Its last objective is above ours by a share of {value / ours[-1].objective - 1:.1e}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--with-adelie"]:
        with_adelie(Path(sys.argv[2]))
    else:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1), tempfile.TemporaryDirectory() as temporary:
            main(Path(temporary))
