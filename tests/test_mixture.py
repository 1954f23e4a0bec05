"""The bound for a mixture of sequential models."""

from functools import cache
from itertools import product

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats

import pacbayes_nb as pb

INPUTS = dict(errors=[12, 9, 20], block_sizes=[100, 100, 300], c=[0.3, 0.4], delta=0.05)


def evidence(risks, errors, sizes, c, zero_one):
    """The total evidence, in high precision and straight from its definition."""
    *early, p = map(mpmath.mpf, risks)
    k, m = errors[-1], sizes[-1]
    total = sum(
        -size * mpmath.log(1 + mpmath.expm1(-constant) * risk) - mpmath.mpf(constant) * count
        for risk, count, size, constant in zip(early, errors, sizes, c, strict=False)
    )
    if zero_one:
        terms = (mpmath.binomial(m, j) * p**j * (1 - p) ** (m - j) for j in range(k + 1))
        return total - mpmath.log(sum(terms))
    q = mpmath.mpf(k) / m
    kl = sum(a * mpmath.log(a / b) for a, b in [(q, p), (1 - q, 1 - p)] if a)
    return total + (m * kl if p > q else 0)


@pytest.mark.parametrize("zero_one", [True, False])
@pytest.mark.parametrize(
    ("errors", "sizes", "c", "delta"),
    [
        ([12, 9, 20], [100, 100, 300], [0.3, 0.4], 0.05),
        ([0, 0], [5, 5], [3.0], 0.05),
        ([3, 7], [100, 7], [0.5], 0.05),
        ([30, 3], [200, 5000], [0.5], 1e-300),
        ([40_000, 100], [50_000, 2000], [1.0], 0.05),  # the binomial tail underflows
        ([0, 1], [10**9, 10**9], [2.0], 0.5),
    ],
)
def test_safe_and_tight_against_mpmath(errors, sizes, c, delta, zero_one):
    inputs = dict(errors=errors, block_sizes=sizes, c=c, delta=delta, zero_one=zero_one)
    bound, weights = pb.mixture_bound(**inputs)
    with mpmath.workdps(50):
        at = [mpmath.mpf(bound)] * len(sizes)
        here = evidence(at, errors, sizes, c, zero_one)
        below = evidence([p * (1 - 1e-8) for p in at], errors, sizes, c, zero_one)
        assert below < -mpmath.log(delta) <= here
        steps = np.eye(len(sizes)) * 1e-25
        rises = np.array([evidence(at + step, errors, sizes, c, zero_one) - here for step in steps])
        assert weights == pytest.approx((rises / rises.sum()).astype(float), abs=1e-6)
    assert pb.mixture_bound(**inputs, weights=weights).bound == pytest.approx(
        bound, rel=1e-5, abs=1e-8
    )


def test_one_block_is_a_hold_out():
    one = dict(errors=[6], block_sizes=[120], c=[], delta=0.05)
    assert pb.mixture_bound(**one).bound == pytest.approx(stats.beta.ppf(0.95, 7, 114))
    assert pb.mixture_bound(**one, zero_one=False).bound == pytest.approx(
        pb.kl_inverse_upper(0.05, np.log(20) / 120)
    )


@pytest.mark.parametrize("zero_one", [True, False])
@pytest.mark.parametrize("errors", [[10, 4], [0, 0], [2, 30], [25, 0]])
@pytest.mark.parametrize("share", [0, 0.2, 0.6, 1])
def test_given_weights_against_a_search_of_the_event(share, errors, zero_one):
    def first_risk(last):  # the largest that the event allows beside this last risk
        room = np.log(20) - float(evidence([0, last], errors, [80, 40], [0.5], zero_one))
        return min(np.expm1(-room / 80) / np.expm1(-0.5), 1)

    top = 1 - 1e-9
    most = top if first_risk(top) > 0 else optimize.brentq(first_risk, 1e-9, top)
    worst = max((1 - share) * first_risk(p) + share * p for p in np.linspace(1e-9, most, 150))
    inputs = dict(errors=errors, block_sizes=[80, 40], c=0.5, delta=0.05, zero_one=zero_one)
    bound = pb.mixture_bound(**inputs, weights=[1 - share, share]).bound
    assert worst - 1e-9 <= bound <= worst + 1e-3


@pytest.mark.parametrize("first", [0.1, 0.3, 0.6])
def test_coverage_when_the_last_model_is_chosen_to_break_it(first):
    @cache
    def certify(*errors):
        return pb.mixture_bound(errors=errors, block_sizes=[30, 12], c=0.8, delta=0.05)

    last, failure = np.linspace(0, 1, 401), 0
    for k in range(31):
        chance = np.zeros_like(last)
        for j in range(13):
            bound, weights = certify(k, j)
            chance += stats.binom.pmf(j, 12, last) * (
                weights[0] * first + weights[1] * last > bound
            )
        failure += stats.binom.pmf(k, 30, first) * chance.max()
    assert 0.025 < failure <= 0.05


def test_blocks_without_rows_give_no_evidence():
    empty = dict(errors=[0, 0], c=0.5, delta=0.05)
    assert pb.mixture_bound(**empty, block_sizes=[0, 0]).bound == 1
    assert pb.mixture_bound(**empty, block_sizes=[0, 0], weights=[0.5, 0.5]).bound == 1
    for sizes in ([0, 1000], [1000, 0]):
        assert 0.5 < pb.mixture_bound(**empty, block_sizes=sizes, weights=[0.5, 0.5]).bound < 0.51


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"errors": [101, 0, 0]}, "above its block"),
        ({"errors": [0.12, 0.09, 0.07]}, "whole counts"),
        ({"errors": [np.nan, 0, 0]}, "NaN"),
        ({"block_sizes": [100, 100]}, "one entry per block"),
        ({"c": [0.3, 0.4, 0.5]}, "last block takes none"),
        ({"c": -1}, "c must"),
        ({"delta": 0}, "delta"),
        ({"weights": [0.3, 0.3, 0.3]}, "sum to 1"),
        ({"weights": [0.5, 0.5]}, "shapes"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        pb.mixture_bound(**INPUTS | change)


@pytest.mark.parametrize("delta", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("sure", [0, 3, 9])
def test_coverage_when_rows_differ_in_risk(sure, delta):
    """Of twelve rows, `sure` always err and one or more of the rest err by chance."""
    inputs = dict(block_sizes=[12], c=[], delta=delta, unequal_risks=True)
    bounds = np.array([pb.mixture_bound(errors=[k], **inputs).bound for k in range(13)])
    for coins, p in product(range(1, 13 - sure), np.linspace(0.01, 0.99, 25)):
        fails = bounds[sure : sure + coins + 1] < (sure + coins * p) / 12
        assert stats.binom.pmf(np.arange(coins + 1), coins, p) @ fails <= delta
