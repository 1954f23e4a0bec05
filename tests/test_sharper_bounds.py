"""The relaxations, Catoni's bound, split-kl and the sampled bound, against 50-digit arithmetic."""

from functools import partial
from itertools import product

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import pacbayes_nb as pb

EXAMPLE = dict(empirical_risk=0.1, kl=5, n=1000, delta=0.05)
SPLIT = dict(above=0.02, below=0.05, kl=5, n=1000, delta=0.05, pivot=0, loss_range=(-1, 1))
SAMPLED = dict(sampled_risk=0.1, draws=1000, kl=5, n=1000, delta=0.05, delta_sampling=0.01)
GRID = [1 / 8, 1 / 4, 1 / 2, 1, 2, 4]
EDGES = list(product([0, 1e-9, 0.3, 1], [0, 7.5, 1e6], [1, 1000, 1e12], [1e-300, 0.05, 0.999]))


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(50):
        yield


def budget(kl, n, delta):
    return (kl + mp.log(2 * mp.sqrt(n) / delta)) / n


def up(q, c):
    low, high = mp.mpf(q), mp.mpf(1)
    while high - low > 1e-33:
        p = (low + high) / 2
        kl = sum(a * mp.log(a / b) for a, b in [(q, p), (1 - q, 1 - p)] if a)
        low, high = (p, high) if kl <= c else (low, p)
    return low


def catoni(r, kl, n, delta, c):
    return mp.expm1(-c * r - (kl - mp.log(delta)) / n) / mp.expm1(-c)


FORMULAS = {
    "mcallester": (pb.mcallester_bound, lambda r, *rest: r + mp.sqrt(budget(*rest) / 2)),
    "quadratic": (
        pb.quadratic_bound,
        lambda r, *rest: r + (e := budget(*rest)) + mp.sqrt(e * (e + 2 * r)),
    ),
    "refined": (
        pb.refined_pinsker_bound,
        lambda r, *rest: r + 2 * (e := budget(*rest)) + mp.sqrt(2 * e * r),
    ),
    "lambda": (partial(pb.lambda_bound, lam=0.5), lambda r, *rest: (4 * r + 8 * budget(*rest)) / 3),
    "catoni": (partial(pb.catoni_bound, c=0.5), partial(catoni, c=0.5)),
    "catoni, tiny c": (partial(pb.catoni_bound, c=1e-9), partial(catoni, c=1e-9)),
    "grid": (
        partial(pb.catoni_grid_bound, grid=GRID),
        lambda r, kl, n, delta: min(catoni(r, kl, n, delta / 6, c) for c in GRID),
    ),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas_are_safe_and_tight_at_the_edges(name):
    bound, reference = FORMULAS[name]
    risk, kl, n, delta = np.transpose(EDGES)
    values = bound(empirical_risk=risk, kl=kl, n=n, delta=delta)
    for inputs, value in zip(EDGES, values, strict=True):
        exact = min(reference(*map(mp.mpf, inputs)), 1)
        assert exact <= value <= exact * (1 + 1e-13), inputs
    assert bound(**EXAMPLE | {"kl": np.inf, "empirical_risk": 0}) == 1
    assert type(bound(**EXAMPLE)) is float


@pytest.mark.parametrize(
    ("bound", "inputs", "known"),
    [
        (pb.mcallester_bound, EXAMPLE, 0.1779190512),
        (pb.refined_pinsker_bound, EXAMPLE, 0.1735658492),
        (pb.quadratic_bound, EXAMPLE, 0.1628970472),
        (pb.lambda_bound, EXAMPLE | {"lam": 1}, 0.2242855142),
        (pb.catoni_bound, EXAMPLE | {"c": 0.5}, 0.1432030899),
        (pb.catoni_grid_bound, EXAMPLE | {"grid": GRID}, 0.1474964031),
        (pb.catoni_grid_bound, EXAMPLE | {"grid": GRID * 2}, 0.1474964031),
        (pb.split_kl_bound, SPLIT, 0.02860473521),
        (pb.sampled_kl_bound, SAMPLED, 0.1901987106),
        (pb.sampled_kl_bound, SAMPLED | {"draws": 10**6}, 0.1547382813),
    ],
)
def test_known_values(bound, inputs, known):
    assert bound(**inputs) == pytest.approx(known, rel=1e-9)


def test_relaxations_are_ordered():
    rng = np.random.default_rng(0)
    inputs = dict(empirical_risk=rng.random(5000) ** 3, kl=rng.exponential(10, 5000), delta=0.05)
    inputs["n"] = np.round(10 ** rng.uniform(0, 8, 5000))
    kl, quadratic = pb.kl_bound(**inputs) * (1 - 1e-12), pb.quadratic_bound(**inputs)
    assert (kl <= np.minimum(quadratic, pb.mcallester_bound(**inputs))).all()
    assert (quadratic <= pb.refined_pinsker_bound(**inputs)).all()
    assert (quadratic <= pb.lambda_bound(**inputs, lam=rng.uniform(1e-3, 1.99, 5000))).all()


@pytest.mark.parametrize(("risk", "c"), [(0.05, 3), (0.4, 0.5), (0.9, 0.1)])
def test_catoni_bound_inverts_a_statistic_whose_moment_is_one(risk, c):
    n, errors = 20, np.arange(21)
    statistic = n * -np.log1p(risk * np.expm1(-c)) - c * errors
    assert stats.binom.pmf(errors, n, risk) @ np.exp(statistic) == pytest.approx(1)
    bounds = pb.catoni_bound(empirical_risk=errors / n, kl=0, n=n, delta=0.9, c=c)
    assert ((bounds < risk) == (statistic > -np.log(0.9))).all()


@pytest.mark.parametrize(("a", "mu", "b"), [(0, 0.5, 1), (-1, 0, 1), (-3.0, 0.1, 1e4)])
@pytest.mark.parametrize("n", [1, 1000, 1e12])
def test_split_kl_is_safe_and_tight(a, mu, b, n):
    for high, low in [(0, 0), (1, 0), (0, 1), (0.5, 0.5), (1e-6, 0.3)]:
        above, below = high * (b - mu), low * (mu - a)
        rest = dict(kl=2, n=n, delta=0.05, pivot=mu, loss_range=(a, b))
        rise, fall, c = mp.mpf(b) - mu, mp.mpf(mu) - a, budget(2, n, mp.mpf(0.05) / 2)
        exact = mu + rise * (up(above / rise, c) if high < 1 else 1)
        exact -= fall * (1 - up(max(1 - below / fall, 0), c) if low else 0)
        assert exact - 1e-30 <= pb.split_kl_bound(above=above, below=below, **rest)
        assert pb.split_kl_bound(above=above, below=below, **rest) <= exact + 1e-11 * (b - a)
    assert pb.split_kl_bound(**SPLIT | {"kl": np.inf}) == 1


def test_sampled_bound_is_safe_and_tight():
    for r, draws, n, share in product([0, 0.3], [1, 1e9], [10, 1e12], [1e-200, 0.049]):
        exact = up(up(mp.mpf(r), -mp.log(share) / draws), budget(3, n, 0.05 - share))
        inputs = dict(sampled_risk=r, draws=draws, kl=3, n=n, delta=0.05, delta_sampling=share)
        assert exact <= pb.sampled_kl_bound(**inputs) <= exact * (1 + 1e-11)
    assert pb.sampled_kl_bound(**SAMPLED | {"sampled_risk": 1}) == 1
    assert pb.sampled_kl_bound(**SAMPLED | {"kl": np.inf}) == 1


@pytest.mark.parametrize(("fresh", "draws"), [(False, 3), (True, 12)])
def test_sample_risk_counts_one_draw_for_each_call(fresh, draws):
    losses, calls = np.array([0, 1, 1, 0.5]), []

    def score(rows, rng):
        calls.append(rows.copy())
        return losses[rows]

    assert pb.sample_risk(score, n=4, passes=3, fresh=fresh) == (0.625, draws, 4)
    assert len(calls) == draws
    assert np.bincount(np.concatenate(calls)).tolist() == [3] * 4


def test_sample_risk_is_seeded_and_survives_a_reused_buffer():
    buffer = np.zeros(1)

    def score(rows, rng):
        buffer[0] = rng.random()
        return buffer

    found = pb.sample_risk(score, n=50, passes=2, fresh=True, rng=7)
    assert found.sampled_risk == pytest.approx(np.random.default_rng(7).random(100).mean())


def test_best_of_bounds_shares_delta():
    seen = []

    def bound(value, delta):
        seen.append(delta)
        return value

    bounds = [partial(bound, value) for value in (0.3, [0.1, 0.4], 0.0)]
    assert pb.best_of_bounds(bounds, delta=0.1, shares=[0.75, 0.25, 0]).tolist() == [0.1, 0.3]
    assert seen == pytest.approx([0.075, 0.025])
    assert sum(map(mp.mpf, seen)) <= 0.1
    both = [partial(pb.kl_bound, **EXAMPLE)] * 2  # a delta that was left in is overridden
    halved = pb.kl_bound(**EXAMPLE | {"delta": 0.025})
    assert pb.best_of_bounds(both, delta=0.05) == pytest.approx(halved)


BEST = dict(bounds=[lambda delta: 0.5], delta=0.05)
SCORE = dict(draw_and_score=lambda rows, rng: rows * 0, n=3, passes=1)


@pytest.mark.parametrize(
    ("function", "inputs", "name", "value"),
    [
        (pb.mcallester_bound, EXAMPLE, "empirical_risk", 1.5),
        (pb.quadratic_bound, EXAMPLE, "kl", -1),
        (pb.refined_pinsker_bound, EXAMPLE, "delta", np.nan),
        (pb.lambda_bound, EXAMPLE, "lam", 2),
        (pb.lambda_bound, EXAMPLE, "lam", 0),
        (pb.catoni_bound, EXAMPLE, "c", 0),
        (pb.catoni_grid_bound, EXAMPLE, "grid", []),
        (pb.catoni_grid_bound, EXAMPLE, "grid", 0.5),
        (pb.catoni_grid_bound, EXAMPLE, "grid", [1, -1]),
        (pb.split_kl_bound, SPLIT, "pivot", 1),
        (pb.split_kl_bound, SPLIT, "loss_range", (1, -1)),
        (pb.split_kl_bound, SPLIT, "loss_range", (0, np.inf)),
        (pb.split_kl_bound, SPLIT, "above", 0.96),
        (pb.split_kl_bound, SPLIT, "below", -0.1),
        (pb.sampled_kl_bound, SAMPLED, "delta_sampling", 0.05),
        (pb.sampled_kl_bound, SAMPLED, "delta_sampling", 0),
        (pb.sampled_kl_bound, SAMPLED, "draws", 0.5),
        (pb.sampled_kl_bound, SAMPLED, "sampled_risk", np.nan),
        (pb.best_of_bounds, BEST, "bounds", [0.1, 0.2]),
        (pb.best_of_bounds, BEST, "bounds", []),
        (pb.best_of_bounds, BEST, "bounds", [lambda delta: np.nan]),
        (pb.best_of_bounds, BEST, "shares", [0.5, 0.5]),
        (pb.best_of_bounds, BEST, "shares", [2]),
        (pb.sample_risk, SCORE, "passes", 0),
        (pb.sample_risk, SCORE, "fresh", "no"),
        (pb.sample_risk, SCORE, "draw_and_score", lambda rows, rng: 0.5),
        (pb.sample_risk, SCORE, "draw_and_score", lambda rows, rng: rows + 1.5),
    ],
)
def test_bad_input_is_named(function, inputs, name, value):
    with pytest.raises(ValueError, match=name):
        function(**inputs | {name: value})
