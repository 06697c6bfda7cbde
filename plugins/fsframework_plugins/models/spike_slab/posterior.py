"""Run several chains until they agree."""

from typing import Any, NamedTuple

import numpy as np

from fsframework import Array
from fsframework.extend import progress, run_jobs
from fsframework_plugins.models.spike_slab.chain import SWEEPS_IN_A_VISIT, Chain
from fsframework_plugins.models.spike_slab.claims import LIKELY
from fsframework_plugins.models.spike_slab.design import Design

AGREEMENT = 0.05  # the largest standard error of a probability, judged by the spread among the chains
_FIRST_CHECK, _GROWTH = 24, 1.3  # visits
_FAIR_TRIAL = 150  # visits, after which chains stop if their error, falling as it should, would not be small in time
_WARM_UP, _LEAST_WARM_UP = 1 / 8, 6  # the share of each chain that is left out, and visits
_WORK_IN_A_STEP = 2e6  # visits times hidden values, between two steps of the progress bar


class Sampling(NamedTuple):
    """The parameters of the stage, other than the rate."""

    n_chains: int
    max_sweeps: int
    max_effects: int
    seed: int
    n_jobs: int | None


class Posterior(NamedTuple):
    """What the chains have found.

    Attributes
    ----------
    samples : CSC array of shape (samples, features)
        Whether each feature has an effect in each sample.
    promise : ndarray
        Breaks the ties among features that no sample has.
    error : float
        The largest standard error of a probability.
    n_sweeps : int
        In each chain.
    """

    samples: Any
    promise: Array
    error: float
    n_sweeps: int


def sample_posterior(design: Design, n_features: int, sampling: Sampling) -> Posterior:
    """Each chain has its own random numbers, and all stop at the same sweep, so the cores make no difference."""
    from scipy.sparse import vstack

    n_chains, max_sweeps, max_effects, seed, n_jobs = sampling
    chains = [Chain(design, max_effects, each) for each in np.random.SeedSequence(seed).spawn(n_chains)]
    most, done = -(-max_sweeps // SWEEPS_IN_A_VISIT), 0
    step = max(int(_WORK_IN_A_STEP / (design.start.size + len(design.owners)) / SWEEPS_IN_A_VISIT), 1)
    n_steps = 0
    with progress("Sampling") as advance:
        while True:
            goal = min(max(int(_GROWTH * done), _FIRST_CHECK), most)
            lengths = np.diff([*range(done, goal, step), goal])
            n_steps += len(lengths)
            for length in lengths:
                chains = run_jobs(Chain.run, [(chain, design, length) for chain in chains], n_jobs, threads=True)
                advance(n_steps)
            done, samples = goal, [_samples(chain, n_features) for chain in chains]
            probabilities = np.array([each.mean(axis=0) for each in samples])
            error = _largest_error(probabilities)
            is_hopeless = done >= _FAIR_TRIAL and done * (error / AGREEMENT) ** 2 > most
            if error <= AGREEMENT or done == most or is_hopeless:
                break
            for chain in chains:
                chain.promise.learn(probabilities.max(axis=0)[design.owners])
    promise = np.bincount(design.owners, sum(chain.promise.values for chain in chains), n_features)
    return Posterior(vstack(samples).tocsc(), promise, error, done * SWEEPS_IN_A_VISIT)


def _largest_error(probabilities: Array) -> float:
    """Among the features that could be claimed, within two standard errors."""
    errors = probabilities.std(axis=0, ddof=1) / np.sqrt(len(probabilities))
    return float(errors[probabilities.mean(axis=0) + 2 * errors > LIKELY].max(initial=0.0))


def _samples(chain: Chain, n_features: int) -> Any:
    from scipy.sparse import csr_array

    n_visits = len(chain.visits)
    visits = chain.visits[max(int(_WARM_UP * n_visits), min(_LEAST_WARM_UP, n_visits // 3)) :]
    sweeps = np.concatenate([sweeps + SWEEPS_IN_A_VISIT * visit for visit, (sweeps, _) in enumerate(visits)])
    features = np.concatenate([features for _, features in visits])
    shape = SWEEPS_IN_A_VISIT * len(visits), n_features
    return csr_array((np.ones(len(sweeps), dtype=bool), (sweeps, features)), shape)
