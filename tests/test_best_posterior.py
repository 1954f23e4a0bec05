"""The best posterior, against brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pacbayes_nb as pb


def lattice(size, steps):
    """Every distribution on `size` points whose weights are multiples of 1 / steps."""
    bars = np.array(list(combinations(range(steps + size - 1), size - 1)))
    return (np.diff(bars, prepend=-1, append=steps + size - 1) - 1) / steps


def bounds_of(posteriors, risks, prior, n):
    kl = np.maximum(stats.entropy(posteriors, prior, axis=1), 0)
    return pb.kl_bound(empirical_risk=posteriors @ risks, kl=kl, n=n, delta=0.05)


def test_no_posterior_on_a_lattice_does_better():
    rng, posteriors = np.random.default_rng(0), lattice(3, 150)
    for _ in range(40):
        risks, n = rng.random(3) ** 2, int(10 ** rng.uniform(0.5, 3.5))
        prior = special.softmax(rng.normal(0, rng.choice([1, 30]), 3))
        best = pb.best_posterior(risks=risks, prior=prior, n=n, delta=0.05)
        brute = bounds_of(posteriors, risks, prior, n).min()
        assert best.floor <= brute * (1 + 1e-12)
        assert brute - 1e-3 <= best.bound <= best.floor * (1 + 2e-9)
        assert best.bound == pytest.approx(bounds_of(best.posterior[None], risks, prior, n)[0])


def test_the_lowest_of_many_valleys_is_found():
    # Masses under which every point mass has nearly the same bound make a valley for each.
    rng, n, risks = np.random.default_rng(1), 2000, np.linspace(0, 0.25, 6)
    for _ in range(20):
        prior = special.softmax(-n * pb.binary_kl(risks, 0.29) + rng.normal(0, 1, 6))
        gibbs = special.softmax(np.log(prior) - np.geomspace(1, 1e5, 3000)[:, None] * risks, axis=1)
        curve = bounds_of(gibbs, risks, prior, n)
        assert np.sum(np.diff(np.sign(np.diff(curve.round(8)))) > 0) >= 3
        best = pb.best_posterior(risks=risks, prior=prior, n=n, delta=0.05)
        assert best.bound <= curve.min() * (1 + 2e-9)


def test_joint_optimum_against_a_lattice():
    rng, posteriors = np.random.default_rng(2), lattice(4, 50)
    for _ in range(10):
        risks = rng.random(2) / 3
        family = dict(hyperprior=rng.dirichlet([2, 2]), priors=rng.dirichlet([2, 2], 2))
        best = pb.best_joint_posterior(risks=risks, **family, n=50, delta=0.05)
        joint = (family["hyperprior"][:, None] * family["priors"]).ravel()
        brute = bounds_of(posteriors, np.tile(risks, 2), joint, 50).min()
        assert brute - 1e-3 <= best.bound <= brute * (1 + 2e-9)
        assert pb.hyperprior_kl(posterior=best.posterior, **family).total == pytest.approx(best.kl)


@pytest.mark.parametrize("n", [1, 100, 1e12])
@pytest.mark.parametrize("delta", [1e-300, 0.05])
@pytest.mark.parametrize(
    ("risks", "prior"),
    [
        ([0.3], [1]),
        ([1, 1], [0.5, 0.5]),
        ([0, 1], [0, 1]),
        ([0, 1], [5e-324, 1]),
        ([0, 1e-300, 1e-12], [0.2, 0.3, 0.5]),
        ([0.5, 0.5 + 1e-7], np.float32([0.1, 0.9])),
        ([True, False], [0.5, 0.5]),
    ],
)
def test_edges(risks, prior, n, delta):
    best = pb.best_posterior(risks=risks, prior=prior, n=n, delta=delta)
    rivals = [prior, *np.eye(len(risks))]
    risk = [pb.gibbs_risk(posterior=q, risks=risks) for q in rivals]
    kl = [pb.kl_divergence(posterior=q, prior=prior) for q in rivals]
    assert best.bound <= pb.kl_bound(empirical_risk=risk, kl=kl, n=n, delta=delta).min() * (
        1 + 2e-9
    )
    assert best.floor <= best.bound <= best.floor * (1 + 2e-9)
    assert not best.posterior[np.asarray(prior) == 0].any()


def test_a_million_distinct_risks():
    risks = np.random.default_rng(3).beta(20, 60, 10**6)
    best = pb.best_posterior(risks=risks, prior=np.full(10**6, 1e-6), n=500, delta=0.05)
    single = pb.kl_bound(empirical_risk=risks.min(), kl=np.log(10**6), n=500, delta=0.05)
    assert best.bound <= min(single, best.floor * (1 + 2e-9))


def test_labelled_inputs_and_the_exact_moment():
    risks, prior = pd.Series({"a": 0.1, "b": 0.2}), pd.Series({"b": 0.9, "a": 0.1})
    rest = dict(n=100, delta=0.05, moment="exact")
    best = pb.best_posterior(risks=risks, prior=prior, **rest)
    assert best.bound == pb.best_posterior(risks=[0.1, 0.2], prior=[0.1, 0.9], **rest).bound
    assert best.bound == pb.kl_bound(empirical_risk=best.empirical_risk, kl=best.kl, **rest)


def test_joint_posterior_keeps_out_of_impossible_pairs():
    family = dict(hyperprior=[0.5, 0.5, 0], priors=[[1, 0, 0], [0.5, 0.5, 0], [0, 0, 1]])
    best = pb.best_joint_posterior(risks=[0.2, 0.1, 0], **family, n=100, delta=0.05)
    assert ((best.posterior > 0) == [[1, 0, 0], [1, 1, 0], [0, 0, 0]]).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("risks", [0.1, np.nan]),
        ("risks", [0.1]),
        ("prior", [0.3, 0.3]),
        ("n", [10, 20]),
        ("delta", 1),
        ("moment", "half"),
    ],
)
def test_bad_input_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        pb.best_posterior(**dict(risks=[0, 1], prior=[0.5, 0.5], n=9, delta=0.1) | {name: value})


def test_mismatched_family_is_refused():
    with pytest.raises(ValueError, match="shapes"):
        pb.best_joint_posterior(risks=[0, 1], hyperprior=[1], priors=np.eye(2), n=9, delta=0.1)
