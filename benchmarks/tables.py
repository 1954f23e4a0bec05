"""The five tables on which methods are compared.

Breast cancer and digits come with scikit-learn. Spam, Satellite and LetterRecognition are UCI
tables that Debian ships in the R packages kernlab and mlbench. They are fetched with `apt-get
download` into build/tables/ on first use, and need no R.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rdata
from numpy.typing import NDArray
from sklearn import datasets

CACHE = Path(__file__).parent.parent / "build" / "tables"
BUNDLED = {"breast cancer": datasets.load_breast_cancer, "digits": datasets.load_digits}
FROM_R = {  # the R package and the label's column
    "spam": ("kernlab", "type"),
    "Satellite": ("mlbench", "classes"),
    "LetterRecognition": ("mlbench", "lettr"),
}
NAMES = [*BUNDLED, *FROM_R]


def unpack(package: str) -> None:
    """Put the files of one R package under the cache."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-qq", f"r-cran-{package}"], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", *Path(folder).glob("*.deb"), CACHE], check=True)


def load(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The features and the integer labels of the table called `name`."""
    if name in BUNDLED:
        X, y = BUNDLED[name](return_X_y=True)
        return X, y
    package, label = FROM_R[name]
    path = CACHE / "usr/lib/R/site-library" / package / "data" / f"{name}.rda"
    if not path.exists():
        unpack(package)
    frame = rdata.read_rda(path, default_encoding="ascii")[name]
    labels = np.unique(frame[label].to_numpy(str), return_inverse=True)[1]
    return frame.drop(columns=label).to_numpy(float), labels
