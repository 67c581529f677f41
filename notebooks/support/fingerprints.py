"""What can change a job's numbers, found by reading its code and never by importing it."""

import ast
import hashlib
import os
import symtable
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

NOTEBOOKS = Path(__file__).parents[1]
ROOT = NOTEBOOKS.parent
NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas")


def fingerprint(cells: Iterable[str], calls: object = (), files: Iterable[Path] = ()) -> str:
    """A hash of a notebook's code cells, the project's modules that they use, the data files that
    any of those name, and the numerical libraries. Prose, comments and layout do not count.

    `calls` are entries of config.yaml, whose import paths and files count in the same way.
    """
    trees = [parse_cell(cell) for cell in cells]
    waiting = [*files, *(path for tree in trees for path in _uses(tree, NOTEBOOKS))]
    for text in _strings(calls):
        waiting += [*_files_named(text, NOTEBOOKS), *_defining(*_split(text))]
    found: dict[Path, str] = {}
    while waiting:
        if (path := waiting.pop()) not in found:
            found[path], used = _read(path)
            waiting += used
    parts = [*map(_bare, trees), *sorted(found.values()), *map(_version, NUMERICAL_LIBRARIES)]
    return hashlib.sha256("\n".join(filter(None, parts)).encode()).hexdigest()[:16]


def check_import_path(path: str) -> None:
    """Catch a misspelt `module.name` before anything runs. A library's fails in the job."""
    module, name = _split(path)
    top = module.partition(".")[0]
    if not (_defining(module, name) if _locate(top) else top and find_spec(top)):
        raise ValueError(f"config.yaml names {path}, which cannot be imported.")


def parse_cell(cell: str) -> ast.Module:
    """A cell as Python. Magics and shell lines become the calls that IPython makes of them."""
    try:
        return ast.parse(cell)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager  # slow, and seldom needed

        return ast.parse(TransformerManager().transform_cell(cell))


@cache
def _read(path: Path) -> tuple[str, list[Path]]:
    """A file's hash, and the files that it uses."""
    if path.suffix != ".py":
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), []
    tree = _tree(path)
    return hashlib.sha256(_bare(tree).encode()).hexdigest(), list(_uses(tree, path.parent))


@cache
def _tree(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes(), path)


_version = cache(version)


def _bare(tree: ast.AST) -> str:
    """The code without its docstrings."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def _uses(tree: ast.AST, folder: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _whole(alias.name if alias.asname else alias.name.partition(".")[0])
        elif isinstance(node, ast.ImportFrom):
            module = _absolute(node, folder)
            for alias in node.names:
                yield from _defining(module, alias.name) or _whole(module)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _files_named(node.value, folder)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).startswith("get_ipython()."):
            for text in (str(arg.value) for arg in node.args if isinstance(arg, ast.Constant)):
                for word in text.split():  # as in %run helper.py
                    yield from _files_named(word, folder)
                with suppress(SyntaxError):  # as under %%time
                    yield from _uses(parse_cell(text), folder)


def _files_named(text: str, folder: Path) -> list[Path]:
    """Results are left out: those that a job reads are its rule's inputs."""
    paths = [Path(os.path.normpath(base / text)) for base in (folder, NOTEBOOKS)]
    return [
        path
        for path in paths
        if os.path.isfile(path) and path.suffix and not path.is_relative_to(ROOT / "results")
    ]


def _locate(module: str) -> Path | None:
    """The file or folder of a module, if it is one of the project's."""
    if not all(part.isidentifier() for part in module.split(".")):
        return None
    for root in (NOTEBOOKS, ROOT):
        path = root.joinpath(*module.split("."))
        if path.with_suffix(".py").is_file():
            return path.with_suffix(".py")
        if any(path.glob("*.py")):
            return path
    return None


def _whole(module: str) -> list[Path]:
    path = _locate(module)
    return [] if path is None else sorted(path.rglob("*.py")) if path.is_dir() else [path]


@cache
def _defining(module: str, name: str) -> list[Path]:
    """The files behind `from module import name`, looking through a package's __init__.py."""
    path = _locate(module)
    if path is None:
        return []
    if path.is_file():
        return [path] * _binds(path, name, imports=True)
    if submodule := _whole(f"{module}.{name}"):
        return submodule
    init = path / "__init__.py"
    for node in ast.walk(_tree(init)) if init.exists() else ():
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return _defining(_absolute(node, path), alias.name) or [init]
    # A lazy package imports by strings, so look for the definition itself.
    return [file for file in _whole(module) if _binds(file, name, imports=False)]


@cache
def _binds(path: Path, name: str, imports: bool) -> bool:
    table = symtable.symtable(path.read_text(encoding="utf-8"), str(path), "exec")
    if name not in table.get_identifiers():
        return False
    symbol = table.lookup(name)
    return symbol.is_assigned() or (imports and symbol.is_imported())


def _absolute(node: ast.ImportFrom, folder: Path) -> str:
    if not node.level:
        return node.module or ""
    package = folder.relative_to(NOTEBOOKS if folder.is_relative_to(NOTEBOOKS) else ROOT).parts
    return ".".join([*package[: len(package) + 1 - node.level], *filter(None, [node.module])])


def _split(path: str) -> tuple[str, str]:
    module, _, name = path.rpartition(".")
    return module, name


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)
