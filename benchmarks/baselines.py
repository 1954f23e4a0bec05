"""The studies of parts 1 and 2 as one would write them without the library.

Each function returns one trial: it draws the same raw sample as the study's plain version, and
returns the claim minus the true risk. Constants are worked out once and no input is checked. The kl
is inverted by `brentq`. The Hoeffding form needs no inversion, and gets none.
"""

from collections.abc import Callable
from functools import partial
from math import exp, log, sqrt
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.optimize import brentq

Trial: TypeAlias = Callable[[Generator], Any]
DELTA = 0.05


def divergence(q: float, p: float) -> float:
    """The binary kl."""
    return (q * log(q / p) if q else 0) + ((1 - q) * log((1 - q) / (1 - p)) if q < 1 else 0)


def invert(q: float, budget: float) -> float:
    """The upper kl inverse, to brentq's default tolerance of 2e-12."""
    q, top = float(q), 1 - 1e-15
    if divergence(q, top) <= budget:
        return 1.0
    return float(brentq(lambda p: divergence(q, p) - budget, max(q, 1e-300), top))


def kl_form(n: int) -> Callable[[float, float], float]:
    """The kl bound as a function of the empirical risk and the KL."""
    confidence = log(2 * sqrt(n) / DELTA)
    return lambda r, kl: invert(r, (kl + confidence) / n)


def best_lambda(n: int, kl: float = 0, delta: float = DELTA) -> float:
    return sqrt(8 * n * (kl - log(delta)))


def penalty(n: int, kl: float, lam: float, delta: float = DELTA) -> float:
    return (kl - log(delta)) / lam + lam / (8 * n)


def error_rate(rng: Generator, n: int, risk: float = 0.5) -> float:
    """One predictor's empirical risk on a raw sample."""
    return int(np.count_nonzero(rng.random(n) < risk)) / n


def two_fixed_posteriors(used: float, true: float, kl: float, gap: float) -> Trial:
    """Weights `used` and `true` on the first of two predictors whose risks are `gap` apart."""
    n, a, b = 1000, 0.5 - gap / 2, 0.5 + gap / 2
    offset = penalty(n, kl, best_lambda(n)) - (true * a + (1 - true) * b)
    return lambda rng: used * error_rate(rng, n, a) + (1 - used) * error_rate(rng, n, b) + offset


def fitted_table(reverse: bool, cells: int = 64, n: int = 200) -> Trial:
    mass = 2.0**-cells
    kl = divergence(mass, (1 + mass) / 2) if reverse else divergence((1 + mass) / 2, mass)
    offset = penalty(n, kl, best_lambda(n)) - 0.25

    def trial(rng: Generator) -> Any:
        x, y = rng.integers(cells, size=n), rng.integers(2, size=n)
        table = np.bincount(x, weights=2 * y - 1, minlength=cells) > 0
        return np.count_nonzero(table[x] != y) / (2 * n) + offset

    return trial


def reweighted(scales: list[float] | None, n: int = 200) -> Trial:
    lam = best_lambda(n)

    def trial(rng: Generator) -> float:
        a, b = error_rate(rng, n), error_rate(rng, n)
        weight = 1 / (1 + exp(lam * (a - b)))
        kl = divergence(weight, 0.5)
        grid = [lam * scale for scale in scales] if scales else [best_lambda(n, kl)]
        least = min(penalty(n, kl, each, DELTA / len(grid)) for each in grid)
        return weight * a + (1 - weight) * b + least - 0.5

    return trial


def memorized_inputs(leak: bool, n: int = 1000) -> Trial:
    offset = penalty(n, 0, best_lambda(n))

    def trial(rng: Generator) -> Any:
        x = rng.random(n)
        missed = 1 - np.isin(x, x if leak else rng.random(n)).mean()
        return min(missed + offset, 1) - 1

    return trial


def fewest_errors(rng: Generator, n: int, predictors: int) -> float:
    """The least empirical risk in a raw table of fair coins."""
    if predictors == 1:
        return error_rate(rng, n)
    return int((rng.random((n, predictors)) < 0.5).sum(axis=0).min()) / n


def pointwise(predictors: int, delta: float, n: int = 200) -> Trial:
    offset = penalty(n, 0, best_lambda(n, delta=delta), delta) - 0.5
    return lambda rng: fewest_errors(rng, n, predictors) + offset


def best_of(predictors: int, kl: float, n: int) -> Trial:
    bound = kl_form(n)
    return lambda rng: bound(fewest_errors(rng, n, predictors), kl) - 0.5


def gibbs(risks: tuple[float, float], n: int, lean: float, selection: float) -> Trial:
    bound = kl_form(n)

    def trial(rng: Generator) -> float:
        a, b = error_rate(rng, n, risks[0]), error_rate(rng, n, risks[1])
        prior = lean if a <= b else 1 - lean
        weight = prior / (prior + (1 - prior) * exp(n * (a - b)))
        claim = bound(b + weight * (a - b), selection + divergence(weight, prior))
        return claim - risks[1] - weight * (risks[0] - risks[1])

    return trial


def fair_labels(shared: int, n: int = 1000) -> Trial:
    bound = kl_form(n)

    def trial(rng: Generator) -> float:
        x, y = rng.random(2 * n - shared), rng.random(2 * n - shared) < 0.5
        return bound(np.mean(np.isin(x[-n:], x[:n][y[:n]]) != y[-n:]), 0) - 0.5

    return trial


def shortlist(predictors: int, keep: int, design: int, held: int, n: int | None = None) -> Trial:
    """Keep the best few on the design rows, or on the held rows if there are none."""
    bound = kl_form(n or held)

    def trial(rng: Generator) -> float:
        losses = rng.random((held + design, predictors)) < 0.5
        kept = (losses[held:] if design else losses).sum(axis=0).argpartition(keep - 1)[:keep]
        return bound(losses[:held, kept].sum(axis=0).min() / held, log(keep)) - 0.5

    return trial


def many_splits(kl: float, fresh: bool, splits: int = 1000, total: int = 400, m: int = 40) -> Trial:
    bound, columns = kl_form(m), np.arange(splits)[:, None] if fresh else 0

    def trial(rng: Generator) -> float:
        losses = rng.random((total + m, splits) if fresh else (total, 1)) < 0.5
        rows = rng.random((splits, total)).argpartition(m)[:, :m]
        errors = losses[rows, columns].sum(axis=1)
        reported = losses[total:, errors.argmin()].sum() if fresh else errors.min()
        return bound(reported / m, kl) - 0.5

    return trial


mixed = partial(two_fixed_posteriors, true=0.1, kl=divergence(0.1, 0.9))
BASELINES: dict[str, Trial] = {
    "reversed-kl-fixed": two_fixed_posteriors(0.5, 0.5, divergence(0.9, 0.5), gap=0),
    "right-kl-fixed": two_fixed_posteriors(0.5, 0.5, divergence(0.5, 0.9), gap=0),
    "reversed-kl-fitted": fitted_table(reverse=True),
    "right-kl-fitted": fitted_table(reverse=False),
    "hoeffding": reweighted([1]),
    "hoeffding-lambda-grid": reweighted([1, 1.2, 1.5]),
    "hoeffding-lambda-tuned": reweighted(None),
    "memorized-inputs": memorized_inputs(leak=True),
    "memorized-inputs-independent": memorized_inputs(leak=False),
    "mixed-risks": mixed(used=0.9, gap=1),
    "matched-risks": mixed(used=0.1, gap=1),
    "mixed-risks-close": mixed(used=0.9, gap=0.05),
    "matched-risks-close": mixed(used=0.1, gap=0.05),
    "pointwise-fixed": pointwise(1, DELTA),
    "pointwise-as-simultaneous": pointwise(1000, DELTA),
    "union-bound": pointwise(1000, DELTA / 1000),
    "kl-fixed-predictor": best_of(1, kl=0, n=120),
    "kl-chosen-posterior": gibbs((0.5, 0.3), n=30, lean=0.5, selection=0),
    "fair-labels-memorized": fair_labels(shared=1000),
    "fair-labels-tenth-seen": fair_labels(shared=100),
    "fair-labels-fresh-rows": fair_labels(shared=0),
    "pilot-skipped": shortlist(2000, keep=4, design=0, held=120),
    "pilot": shortlist(2000, keep=4, design=120, held=120),
    "n-for-m-mild": shortlist(2, keep=1, design=120, held=120, n=240),
    "n-for-m": shortlist(2, keep=1, design=360, held=40, n=400),
    "split": shortlist(2, keep=1, design=120, held=120),
    "many-splits-unpaid": many_splits(kl=0, fresh=False),
    "many-splits-paid": many_splits(kl=log(1000), fresh=False),
    "many-splits-fresh": many_splits(kl=0, fresh=True),
    "prior-choice-unpaid-2": best_of(2, kl=log(4), n=200),
    "prior-choice-unpaid": best_of(1000, kl=0, n=200),
    "prior-choice-paid": best_of(1000, kl=log(1000), n=200),
    "hyperprior-gibbs": gibbs((0.5, 0.4), n=50, lean=0.75, selection=log(2)),
    "prior-choice-split": shortlist(1000, keep=1, design=100, held=100),
}
