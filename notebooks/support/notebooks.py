"""Running a notebook from a rule, and knowing when it has to run again."""

import ast
import base64
import hashlib
import json
import os
import shlex
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[2] / "crowdgp"
NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas")


def prepare_papermill() -> str:
    """The command that runs papermill with this environment's kernel."""
    # Otherwise a kernel that the user registered as python3 could win.
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))
    options = "-k python3 --no-progress-bar --log-level ERROR --no-request-save-on-cell-execute"
    return f"{shlex.quote(sys.executable)} -m papermill {options}"


def arguments(notebook: Path, parameters: dict[str, Any]) -> str:
    """papermill's arguments, up to the output. It runs in the notebook's folder, as JupyterLab
    would, so `Path` parameters are made relative to that."""
    declared = ast.parse(_code(notebook, tag="parameters"))
    names = {node.id for node in ast.walk(declared) if isinstance(node, ast.Name)}
    if unknown := sorted(set(parameters) - names):
        raise ValueError(f"{notebook} has no parameter {unknown[0]!r}.")
    values = json.dumps(parameters, default=lambda path: os.path.relpath(path, notebook.parent))
    encoded = base64.b64encode(values.encode()).decode()  # safe from the shell and from Snakemake
    return f"--cwd {notebook.parent} -b {encoded} {notebook}"


@cache
def fingerprint(notebook: Path, with_plots: bool = False) -> str:
    """A hash of what can change a notebook's numbers: its code, the modules that it uses, and
    the numerical libraries. Prose, comments and layout do not count."""
    code, imported = _analyse(_code(notebook))
    parts, waiting = {code}, list(imported)
    while waiting:
        module = waiting.pop()
        code, imported = _analyse(module.read_text(encoding="utf-8"))
        if code not in parts and (with_plots or module.name != "plots.py"):
            parts.add(code)
            waiting += imported
    text = "\n".join([*sorted(parts), *map(version, NUMERICAL_LIBRARIES)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _code(notebook: Path, tag: str | None = None) -> str:
    return "\n".join(
        "".join(cell["source"])
        for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"]
        if cell["cell_type"] == "code" and tag in [None, *cell["metadata"].get("tags", [])]
    )


@cache
def _analyse(source: str) -> tuple[str, list[Path]]:
    """The code without its docstrings, and the package's modules that it imports."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree), _modules_used(tree)


def _modules_used(tree: ast.AST, only: str | None = None) -> list[Path]:
    """The files behind `from crowdgp... import name`, looking through each __init__.py."""
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "crowdgp":
            path = PACKAGE.parent.joinpath(*str(node.module).split("."))
            for name in (alias.name for alias in node.names if only in (None, alias.name)):
                if not path.is_dir():
                    found.append(path.with_suffix(".py"))
                elif (path / f"{name}.py").exists():
                    found.append(path / f"{name}.py")
                else:
                    exports = (path / "__init__.py").read_text(encoding="utf-8")
                    found += _modules_used(ast.parse(exports), name)
    return found
