"""Where the book's notebooks are, and what their titles and directives say."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NBS = ROOT / "nbs"
NOTEBOOKS = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)

RESULT = r"(?:Theorem|Lemma|Corollary|Proposition|Definition|Example|Remark)"
NUMBER = r"\d+\.\d+\.\d+"


def directives(source: str) -> dict[str, str]:
    """The `#| name value` lines of a code cell."""
    return dict(re.findall(r"(?m)^#\| *([\w-]+):? *(.*)$", source))


@dataclass(frozen=True)
class Page:
    """One notebook of the book."""

    path: Path

    def __str__(self) -> str:
        return self.path.relative_to(NBS).as_posix()

    def sources(self, kind: str) -> list[str]:
        """The text of each "code" or "markdown" cell."""
        cells = json.loads(self.path.read_text(encoding="utf-8"))["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == kind]

    @cached_property
    def prose(self) -> str:
        return "\n\n".join(self.sources("markdown"))

    @property
    def title(self) -> str:
        return self.prose.splitlines()[0].removeprefix("# ")

    @property
    def summary(self) -> str:
        lines = self.sources("markdown")[0].splitlines()
        return " ".join(line[2:] for line in lines if line.startswith("> "))

    @property
    def chapter(self) -> str | None:
        """A number such as "2.4". The toolbox and the reference have none."""
        found = re.match(r"\d+\.\d+(?= )", self.title)
        return found[0] if found else None

    @cached_property
    def module(self) -> str | None:
        """The module of the package that this notebook starts."""
        return directives("\n".join(self.sources("code"))).get("default_exp")

    @property
    def results(self) -> list[tuple[str, str]]:
        """The kind and number of each result stated here, such as ("Lemma", "1.2.1")."""
        return re.findall(rf"(?m)^> \*\*({RESULT}) ({NUMBER})", self.prose)


PAGES = [Page(path) for path in NOTEBOOKS]
CHAPTERS = {page.chapter: page for page in PAGES if page.chapter}
OWNERS = {page.module: page for page in PAGES if page.module}
