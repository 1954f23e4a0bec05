"""The PAC-Bayes-kl bound, against known values, high precision and enumeration."""

from fractions import Fraction
from itertools import product
from math import comb

import mpmath as mp
import numpy as np
import pytest
from test_inverse import exact_kl

import pacbayes_nb as pb

GOOD = dict(empirical_risk=0.1, kl=5, n=1000, delta=0.05)


@pytest.mark.parametrize(
    ("kl", "n", "budget"),
    [(0, 1000, 0.0071427571), (np.log(4), 120, 0.0622409974), (np.log(8), 200, 0.0420873984)],
)
def test_budgets_of_the_worked_examples(kl, n, budget):
    assert pb.kl_budget(kl=kl, n=n, delta=0.05) == pytest.approx(budget, abs=1e-10)


@pytest.mark.parametrize(
    ("risk", "kl", "n", "bound"),
    [
        (0.05, np.log(4), 120, 0.1642301668),
        (0.05, np.log(4), 240, 0.1253683716),
        (0.02, np.log(8), 200, 0.0894648528),
        (0.02, np.log(4), 200, 0.0853635635),
        (0.1, 5, 1000, 0.1531096282),
        (0.1, 5, 500, 0.1773694878),
        (0.597, 2.85e6, 1000, 1),
    ],
)
def test_known_bounds(risk, kl, n, bound):
    answer = pb.kl_bound(empirical_risk=risk, kl=kl, n=n, delta=0.05)
    assert type(answer) is float
    assert answer == pytest.approx(bound, abs=1e-10)


def test_known_bound_with_the_exact_moment():
    assert pb.kl_bound(**GOOD, moment="exact") == pytest.approx(0.1520011952, abs=1e-10)


def test_bound_is_safe_and_tight_at_the_edges():
    risks, kls = [0, 1e-300, 1e-9, 0.3, 1 - 1e-12, 1], [0, 1e-12, 5, 1e6]
    for risk, kl, n, delta in product(risks, kls, [1, 2, 1000, 1e12], [5e-324, 0.05, 1 - 1e-16]):
        with mp.workdps(60):
            budget = (kl + mp.log(2 * mp.sqrt(n) / delta)) / n
        assert budget <= pb.kl_budget(kl=kl, n=n, delta=delta) <= budget * (1 + 1e-14)
        bound = pb.kl_bound(empirical_risk=risk, kl=kl, n=n, delta=delta)
        assert risk <= bound <= 1
        assert bound == 1 or exact_kl(risk, bound) >= budget
        inside = bound * (1 - 1e-12)
        assert inside <= risk or exact_kl(risk, inside) <= budget


@pytest.mark.parametrize("kl", [np.inf, np.finfo(float).max])
@pytest.mark.parametrize("risk", [0, 0.5, 1])
def test_an_endless_divergence_gives_the_vacuous_bound(risk, kl):
    assert pb.kl_bound(empirical_risk=risk, kl=kl, n=1, delta=0.05) == 1
    assert pb.kl_budget(kl=kl, n=1, delta=0.05) == np.inf


def test_bound_moves_the_right_way_in_each_argument():
    rng = np.random.default_rng(0)
    given = dict(
        empirical_risk=rng.uniform(0, 0.5, 2000),
        kl=rng.uniform(0.1, 10, 2000),
        n=rng.integers(50, 10**6, 2000),
        delta=rng.uniform(1e-6, 0.4, 2000),
    )
    bound = pb.kl_bound(**given)
    for name, direction in dict(empirical_risk=1, kl=1, n=-1, delta=-1).items():
        assert (np.sign(pb.kl_bound(**given | {name: 2 * given[name]}) - bound) == direction).all()
    assert (pb.kl_bound(**given, moment="exact") < bound).all()


def test_arguments_broadcast_and_narrow_types_lose_nothing():
    risks, sizes = np.float32([[0], [0.25]]), np.uint8([1, 100, 255])
    table = pb.kl_bound(empirical_risk=risks, kl=np.float16(2), n=sizes, delta=0.05)
    assert table.shape == (2, 3)
    for (i, j), bound in np.ndenumerate(table):
        alone = pb.kl_bound(empirical_risk=float(risks[i, 0]), kl=2, n=int(sizes[j]), delta=0.05)
        assert bound == pytest.approx(alone, rel=1e-14)


BAD = {
    "empirical_risk": [np.nan, -0.01, 1.001, None, "0.1", [0.1, np.nan], []],
    "kl": [np.nan, -1e-9, -np.inf],
    "n": [0, -5, 10.5, np.nan, np.inf, True],
    "delta": [0, 1, -0.1, 95, np.nan],
    "moment": ["xi", None],
}


@pytest.mark.parametrize(("name", "value"), [(name, v) for name in BAD for v in BAD[name]])
def test_bad_input_is_named(name, value):
    given = GOOD | {name: value}
    with pytest.raises(ValueError, match=f"^{name} "):
        pb.kl_bound(**given)
    if name != "empirical_risk":
        del given["empirical_risk"]
        with pytest.raises(ValueError, match=f"^{name} "):
            pb.kl_budget(**given)


def test_mismatched_shapes_are_named():
    with pytest.raises(ValueError, match=r"empirical_risk \(2,\), kl \(3,\)"):
        pb.kl_bound(**GOOD | dict(empirical_risk=[0.1, 0.2], kl=[1, 2, 3]))


def test_moment_is_its_definition_rounded_up():
    for n in [*range(1, 40), 100, 150, 1000]:  # from 120 on, the series is cut short
        exact = Fraction(sum(comb(n, k) * k**k * (n - k) ** (n - k) for k in range(n + 1)), n**n)
        assert exact <= Fraction(pb.kl_moment(n)) <= exact * (1 + 1e-12)


@pytest.mark.parametrize("n", [1e6, 1e9, 1e12])
def test_large_moments_follow_ramanujans_expansion(n):
    expansion = np.sqrt(np.pi * n / 2) + 2 / 3 + np.sqrt(np.pi / (2 * n)) / 12 - 4 / (135 * n)
    assert expansion <= pb.kl_moment(n) <= expansion * (1 + 1e-8)


@pytest.mark.parametrize("n", [0, 2.5, 1e13])
def test_moment_refuses_a_bad_size(n):
    with pytest.raises(ValueError, match=r"^n "):
        pb.kl_moment(n)


def test_coins_attain_the_moment_and_other_losses_stay_below_it():
    n, values = 5, np.array([0, 0.3, 1])
    samples = np.array(list(product(range(3), repeat=n)))

    def moment(chances):
        gaps = pb.binary_kl(values[samples].mean(axis=1), chances @ values)
        return chances[samples].prod(axis=1) @ np.exp(n * gaps)

    assert moment(np.array([0.8, 0, 0.2])) == pytest.approx(pb.kl_moment(n))
    for chances in np.random.default_rng(0).dirichlet(np.ones(3), size=50):
        assert 1 < moment(chances) < pb.kl_moment(n)


def test_coins_of_unequal_bias_stay_below_the_moment():
    tosses = np.array(list(product([0, 1], repeat=6)))
    for biases in np.random.default_rng(0).beta(0.5, 0.5, size=(200, 6)):
        chances = np.where(tosses, biases, 1 - biases).prod(axis=1)
        gaps = pb.binary_kl(tosses.mean(axis=1), biases.mean())
        assert chances @ np.exp(6 * gaps) < pb.kl_moment(6)
