"""The joint divergence and its decomposition, against the definition."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest

import pacbayes_nb as pb

EXAMPLE = dict(
    posterior=[[0, 0, 0], [0, 1, 0]],
    hyperprior=[0.5, 0.5],
    priors=[[0.25, 0, 0.75], [0, 0.25, 0.75]],
)


def tables(seed, holes=0.0):
    rng = np.random.default_rng(seed)
    count, size = rng.integers(1, 6, size=2)
    joint = rng.random((count, size)) * (rng.random((count, size)) >= holes)
    joint[0, 0] += 0.1
    weights, rows = rng.dirichlet(np.ones(count)), rng.dirichlet(np.ones(size), count)
    return dict(posterior=joint / joint.sum(), hyperprior=weights, priors=rows)


def by_definition(posterior, hyperprior, priors):
    return float(
        mp.fsum(
            q * mp.log(q / (mp.mpf(hyperprior[k]) * priors[k][h]))
            for (k, h), q in np.ndenumerate(posterior)
            if q
        )
    )


def test_worked_example():
    cost = pb.hyperprior_kl(**EXAMPLE)
    assert [cost.total, cost.selection, cost.conditional] == pytest.approx(np.log([8, 2, 4]))
    assert all(type(part) is float for part in cost)


@pytest.mark.parametrize("holes", [0, 0.6])
def test_parts_add_up_to_the_joint_divergence_which_the_mixture_never_exceeds(holes):
    for seed in range(60):
        given = tables(seed, holes)
        cost = pb.hyperprior_kl(**given)
        assert cost.total == pytest.approx(by_definition(**given), abs=1e-14)
        assert min(cost) >= 0
        mixture = given["hyperprior"] @ given["priors"]
        mixed = pb.kl_divergence(posterior=given["posterior"].sum(axis=0), prior=mixture)
        assert mixed <= cost.total + 1e-14


def test_the_joint_prior_itself_costs_nothing():
    given = tables(3)
    given["posterior"] = given["hyperprior"][:, None] * given["priors"]
    assert 0 <= pb.hyperprior_kl(**given).total < 1e-28


def test_each_part_can_be_infinite_alone():
    unlisted = pb.hyperprior_kl(**EXAMPLE | dict(hyperprior=[1, 0]))
    assert unlisted == (np.inf, np.inf, pytest.approx(np.log(4)))
    unsupported = pb.hyperprior_kl(**EXAMPLE | dict(posterior=[[0, 1, 0], [0, 0, 0]]))
    assert unsupported == (np.inf, pytest.approx(np.log(2)), np.inf)
    barely = pb.hyperprior_kl(**EXAMPLE | dict(posterior=[[0, 5e-324, 0], [0, 1, 0]]))
    assert pb.kl_bound(empirical_risk=0, kl=barely.total, n=10**6, delta=0.05) == 1


def test_a_joint_prior_mass_too_small_for_a_float():
    cost = pb.hyperprior_kl(
        posterior=[[1, 0], [0, 0]], hyperprior=[1e-300, 1], priors=[[1e-300, 1], [0.5, 0.5]]
    )
    assert cost.total == pytest.approx(600 * np.log(10))


def test_single_precision_and_boolean_weights():
    given = tables(5)
    narrow = {name: np.float32(table) for name, table in given.items()}
    assert pb.hyperprior_kl(**narrow) == pytest.approx(pb.hyperprior_kl(**given), abs=1e-6)
    mask = np.array(EXAMPLE["posterior"], dtype=bool)
    assert pb.hyperprior_kl(**EXAMPLE | dict(posterior=mask)) == pb.hyperprior_kl(**EXAMPLE)


def test_labelled_tables_are_matched_by_candidate_and_by_predictor():
    given = dict(
        posterior=[[0.1, 0.2, 0], [0, 0.3, 0.4]],
        hyperprior=[0.9, 0.1],
        priors=[[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]],
    )
    labels = dict(index=["narrow", "wide"], columns=list("abc"))
    shuffled = dict(
        posterior=pd.DataFrame(given["posterior"], **labels).iloc[::-1, ::-1],
        hyperprior=pd.Series({"wide": 0.1, "narrow": 0.9}),
        priors=pd.DataFrame(given["priors"], **labels),
    )
    assert pb.hyperprior_kl(**shuffled).total == pytest.approx(by_definition(**given))
    with pytest.raises(ValueError, match="hyperprior labels"):
        pb.hyperprior_kl(**shuffled | dict(hyperprior=pd.Series({"wide": 0.1, "flat": 0.9})))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(posterior=[[1, 0, 0], [0, 1, 0]]), "posterior must sum to 1"),
        (dict(posterior=[0, 1, 0]), "posterior must be a 2-dimensional"),
        (dict(posterior=[[0, 0, 0], [0, np.nan, 0]]), "posterior holds NaN"),
        (dict(posterior=[[0, 0], [0, 1]]), "shapes do not match"),
        (dict(hyperprior=[1, 1]), "hyperprior must sum to 1"),
        (dict(hyperprior=[1.5, -0.5]), "hyperprior must lie in"),
        (dict(hyperprior=[1]), "shapes do not match"),
        (dict(priors=[[0.25, 0, 0], [0, 0.25, 0.75]]), "each row of priors must sum to 1"),
        (dict(priors=[[1], [0, 0.25, 0.75]]), "priors must be a number or a rectangular"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        pb.hyperprior_kl(**EXAMPLE | change)
