"""Imports run one way, as the table in CONTRIBUTING.md lays down."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tools.book import OWNERS, RESTS_ON, ROOT, layer_of


def reach(layer):
    return {layer}.union(*map(reach, RESTS_ON[layer]))


def running(node):
    """All the nodes below `node`, but for those that only a type checker reads."""
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from running(child)


def imports(module):
    """The modules of the package that `module` imports, inside functions too."""
    path = ROOT / "pacbayes_nb" / f"{module.replace('.', '/')}.py"
    package = ".".join(path.parent.relative_to(ROOT).parts)
    names = []
    for node in running(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{base}.{alias.name}" for alias in node.names]
    inner = [name.partition(".")[2] for name in names if name.split(".")[0] == "pacbayes_nb"]
    return {name if name in OWNERS else name.rpartition(".")[0] or "__init__" for name in inner}


@pytest.mark.parametrize("module", OWNERS)
def test_imports_only_from_its_own_layer_or_below(module):
    allowed = reach(layer_of(module))
    assert [other for other in imports(module) if layer_of(other) not in allowed] == []


def test_no_import_cycle():
    order = list(TopologicalSorter({module: imports(module) for module in OWNERS}).static_order())
    assert order.index("checks") < order.index("bounds.kl") < order.index("__main__")
