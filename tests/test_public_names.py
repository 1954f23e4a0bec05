"""What `import pacbayes_nb` offers, and what it leaves unloaded."""

import re
import subprocess
import sys

import pytest

import pacbayes_nb as pb
from tools.book import CHAPTERS

PUBLIC = """
    BetaLosses CoverageStudy FiniteTable GaussianClasses IndependentErrors NoisyThresholds Problem
    TrialError binary_kl catoni_bound coverage_study empirical_risks gibbs_posterior gibbs_risk
    hoeffding_bound hyperprior_kl kl_bound kl_budget kl_divergence kl_inverse_lower
    kl_inverse_upper kl_moment point_mass
"""
HEAVY = {"nbdev", "fastcore", "IPython", "ipykernel", "jupyter_core", "matplotlib", "sklearn"}


def test_public_names():
    assert sorted(pb.__all__) == sorted(PUBLIC.split())


@pytest.mark.parametrize("name", pb.__all__)
def test_docstring_names_its_chapter(name):
    named = re.findall(r"[Cc]hapter\s+(\d+\.\d+)", getattr(pb, name).__doc__ or "")
    assert named
    assert set(named) <= CHAPTERS.keys()


@pytest.mark.parametrize("module", ["pacbayes_nb", "pacbayes_nb.__main__"])
def test_import_loads_nothing_heavy(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert module in loaded
    assert loaded & HEAVY == set()
