"""The bounds for one predictor, and the planner that runs them backwards."""

from itertools import product

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import pacbayes_nb as pb


def at_most(k, n, p):
    with mp.workdps(60):
        p = mp.mpf(p)
        return mp.fsum(mp.binomial(n, j) * p**j * (1 - p) ** (n - j) for j in range(k + 1))


def test_known_values():
    common = {"n": 1000, "delta": 0.05}
    assert pb.binomial_bound(errors=100, **common) == pytest.approx(0.1169915321, rel=1e-9)
    assert pb.chernoff_bound(empirical_risk=0.1, **common) == pytest.approx(0.1248081942, rel=1e-9)
    occam = pb.binomial_bound(errors=100, prior_mass=np.exp(-5), **common)
    assert occam == pytest.approx(0.1360076923, rel=1e-9)


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-9, 1e-100, 1e-320])
def test_binomial_bound_is_safe_and_exact(delta):
    for k, n in product([0, 1, 6, 119], [1, 2, 120, 10**4, 10**8, 10**12]):
        if k < n:
            bound = pb.binomial_bound(errors=k, n=n, delta=delta)
            assert at_most(k, n, bound) <= delta, (k, n)
            if delta > 1e-200:
                assert at_most(k, n, bound * (1 - 1e-7)) > delta, (k, n)


def test_binomial_bound_with_many_errors_in_many_rows():
    n = 10**11
    margin = pb.binomial_bound(errors=n // 10, n=n, delta=0.05) - 0.1
    assert margin == pytest.approx(stats.norm.isf(0.05) * np.sqrt(0.09 / n), rel=1e-3)


def test_failure_probability_is_at_most_delta_at_every_risk():
    k = np.arange(31)
    for bounds in (
        pb.binomial_bound(errors=k, n=30, delta=0.05),
        pb.chernoff_bound(empirical_risk=k / 30, n=30, delta=0.05),
    ):
        risks = np.nextafter(bounds[:-1], 1)[:, None]  # the worst risks: just past a bound
        failure = (stats.binom.pmf(k, 30, risks) * (bounds < risks)).sum(axis=1)
        assert 0.049 < failure.max() <= 0.05


def test_nothing_to_certify():
    assert pb.binomial_bound(errors=5, n=5, delta=0.05) == 1
    assert pb.binomial_bound(errors=0, n=500, delta=0.05, prior_mass=0) == 1
    assert pb.chernoff_bound(empirical_risk=0, n=500, delta=0.05, prior_mass=0) == 1


@pytest.mark.parametrize(
    "bad", [{"errors": 0.05}, {"errors": -1}, {"errors": 121}, {"n": 0}, {"prior_mass": 2}]
)
def test_bad_input(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        pb.binomial_bound(**{"errors": 6, "n": 120, "delta": 0.05, **bad})


@pytest.mark.parametrize(("risk", "candidates"), list(product([0, 0.004, 0.02, 0.04], [1, 20])))
def test_rows_needed_is_where_the_binomial_bound_stays_below_the_target(risk, candidates):
    n = np.arange(1, 6000)
    fails = stats.binom.cdf(np.floor(risk * n + 1e-9), n, 0.05) > 0.05 / candidates
    needed = pb.rows_needed(target=0.05, empirical_risk=risk, candidates=candidates)
    assert needed == n[fails].max() + 1


def test_rows_needed_for_the_kl_bound():
    n = pb.rows_needed(target=0.2, empirical_risk=0.1, kl=5, candidates=4, method="kl")
    before, at = pb.kl_bound(empirical_risk=0.1, kl=5 + np.log(4), n=[n - 1, n], delta=0.05)
    assert before > 0.2 >= at


@pytest.mark.parametrize("plan", [{"target": 0.1}, {"target": 0.2, "kl": np.inf}])
def test_a_target_out_of_reach(plan):
    with pytest.raises(ValueError, match="Raise the target"):
        pb.rows_needed(empirical_risk=0.1, **plan)


def test_selection_cost():
    costs = pb.selection_cost(candidates=[1, 10], empirical_risk=0.05, n=120)
    one, ten = stats.beta.isf([0.05, 0.005], 7, 114)
    assert costs == pytest.approx([0, ten - one])
