"""The API index: every public name with its signature, its docstring and its chapter."""

import ast
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import pacbayes_nb as pb
from tools.book import CHAPTERS, LAYERS, NUMBER, OWNERS, RESULT, layer_of

OPENING = """\
# API Index

> Every public name, with its signature and the chapter that proves it.

```python
import pacbayes_nb as pb
from pacbayes_nb.estimators import CertifiedClassifier  # needs scikit-learn
```

Arguments that are easy to swap are keyword-only. Formulas broadcast like NumPy's, and give a
`float` for scalar input. `delta` is the total failure probability of what is returned. Randomness
comes from `rng`, a seed or a NumPy `Generator`. A table of `losses` has one row per observation and
one column per predictor. In the signatures, `Array` is a NumPy array of floats, and `Floats` is an
`Array` or a `float`. A name without `pb.` in front lives in the module that its entry names."""


def ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("pacbayes_nb.")


def module_of(thing: Any) -> str:
    return str(thing.__module__).removeprefix("pacbayes_nb.")


def source_of(thing: Any) -> str:
    return textwrap.dedent(inspect.getsource(thing))


def node_of(thing: Any) -> Any:
    return ast.parse(source_of(thing)).body[0]


def members(cls: type) -> dict[str, Any]:
    """The function behind each public method and property, inherited ones included."""
    found = {}
    for base in filter(ours, reversed(cls.__mro__)):
        for name, member in vars(base).items():
            # Properties, cached properties and class methods each keep their function differently.
            held = (getattr(member, slot, None) for slot in ("fget", "func", "__func__"))
            function = inspect.unwrap(next(filter(None, held), member))
            if inspect.isfunction(function) and ours(function) and not name.startswith("_"):
                found[name] = function
    return found


def public() -> list[Any]:
    """The package's names, the estimators, and the classes of whatever these return."""
    found = [getattr(pb, name) for name in pb.__all__]
    if "estimators" in OWNERS:
        offered = vars(importlib.import_module("pacbayes_nb.estimators")).values()
        found += [
            thing
            for thing in offered
            if inspect.isclass(thing)
            and ours(thing)
            and module_of(thing) == "estimators"
            and thing.__name__[0] != "_"
        ]
    for thing in found:  # grows as it is read
        for function in members(thing).values() if inspect.isclass(thing) else [thing]:
            function = inspect.unwrap(function)
            for name in re.findall(r"\b[A-Z]\w+", ast.unparse(node_of(function).returns)):
                result = function.__globals__.get(name)
                if inspect.isclass(result) and ours(result) and result not in found:
                    found.append(result)
    return found


def call(name: str, function: Any) -> str:
    """A signature as it was written, which keeps names such as `ArrayLike` short."""
    node = node_of(function)
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        return f"{name}: {ast.unparse(node.returns)}"
    for group in (node.args.posonlyargs, node.args.args):
        group[:] = [arg for arg in group if arg.arg not in ("self", "cls")]
    # Split at the commas that stand outside brackets.
    arguments = re.split(r", (?![^\[(]*[\])])", ast.unparse(node.args).replace("=", " = "))
    returns = "" if node.name == "__init__" else f" -> {ast.unparse(node.returns)}"
    line = f"{name}({', '.join(arguments)}){returns}"
    tall = "".join(f"    {argument},\n" for argument in arguments)
    return line if len(line) <= 96 else f"{name}(\n{tall}){returns}"


def signature(name: str, thing: Any) -> str:
    """How to call `thing`; for a class without a constructor of its own, its fields."""
    if not inspect.isclass(thing):
        return call(name, thing)
    bases = list(filter(ours, reversed(thing.__mro__)))
    nodes = [(base, node) for base in bases for node in node_of(base).body]
    if any(getattr(node, "name", "") == "__init__" for _, node in nodes):
        return call(name, thing.__init__)
    fields = [
        line
        for base, node in nodes
        if isinstance(node, ast.AnnAssign) and not ast.unparse(node.target).startswith("_")
        for line in source_of(base).splitlines()[node.lineno - 1 : node.end_lineno]
    ]
    if issubclass(thing, Exception):
        name += f"({thing.__mro__[1].__name__})"
    return "\n".join([f"class {name}{':' if fields else ''}", *fields])


def markdown(docstring: str) -> str:
    """A docstring as Markdown: its text stays text, and its citations become links."""
    pieces = re.split(r"(`+[^`]+`+)", docstring)
    pieces[::2] = [re.sub(r"([$*<_\[\]])", r"\\\1", piece) for piece in pieces[::2]]
    text, *sections = re.split(r"(?m)^(\w+)\n-{3,}\n", "".join(pieces))
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        text += f"**{heading}**\n\n"
        for term, meaning in re.findall(r"(?m)^(\S.*)((?:\n +.*)*)", body):
            if meaning:
                term = "`" + re.sub(r"[\\`]", "", term) + "`:"
            text += f"- {term} {' '.join(meaning.split())}\n"
        text += "\n"

    def link(cited: re.Match[str]) -> str:
        page = CHAPTERS.get(cited[1])  # the tests report a chapter that does not exist
        return f"[{' '.join(cited[0].split())}](../{page})" if page else cited[0]

    return re.sub(
        rf"(?:[Cc]hapter|{RESULT}(?=\s{NUMBER}))\s(\d+\.\d+)(?:\.\d+)?", link, text
    ).strip()


def label(thing: Any) -> str:
    return f"pb.{thing.__name__}" if thing.__name__ in pb.__all__ else str(thing.__name__)


def entry(thing: Any) -> Iterator[str]:
    """The paragraphs that describe one function or class."""
    docstring, home = inspect.getdoc(thing) or "", OWNERS[module_of(thing)]
    yield f"### {thing.__name__}"
    yield f"```python\n{signature(label(thing), thing)}\n```"
    yield markdown(docstring)
    where = f"Source: [`{thing.__module__}`](../{home})."
    named = re.search(r"[Cc]hapter\s(\d+\.\d+)", docstring)
    if named and (page := CHAPTERS.get(named[1])):
        main = [result for result in page.results if result[0] != "Lemma"] or page.results
        if proofs := ", ".join(f"[{kind} {number}](../{page})" for kind, number in main):
            where += f" Its chapter proves {proofs}."
    yield where
    for name, function in members(thing).items() if inspect.isclass(thing) else ():
        yield f"#### {thing.__name__}.{name}"
        yield f"```python\n{call(name, function)}\n```"
        yield markdown(inspect.getdoc(getattr(thing, name)) or "")


def row(thing: Any) -> str:
    summary = (inspect.getdoc(thing) or "").split("\n\n")[0].replace("\n", " ")
    summary = markdown(summary).replace("|", r"\|")
    return f"| [`{thing.__name__}`](#{thing.__name__}) | {summary} |"


def cells() -> list[str]:
    """The Markdown cells of the index: a table for each layer, and then the entries."""
    things = sorted(public(), key=lambda thing: (thing.__module__, thing.__name__.lower()))
    tables, entries = [OPENING], []
    for layer in LAYERS:
        if group := [thing for thing in things if layer_of(module_of(thing)) == layer]:
            head = [f"| {layer.capitalize()} | |", "|---|---|"]
            # The types of results get an entry, and no row.
            named = [each for each in group if each.__name__ in pb.__all__ or layer == "estimators"]
            tables.append("\n".join([*head, *map(row, named)]))
            entries.append(f"## {layer.capitalize()}")
            entries += ["\n\n".join(filter(None, entry(thing))) for thing in group]
    return tables + entries
