"""Running a notebook from a rule, and knowing when it has to run again."""

import ast
import hashlib
import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas")


def execute(
    notebook: Path, executed: str | Path, parameters: dict[str, Any], threads: int = 1
) -> None:
    """Run it in its own folder, as JupyterLab would. `Path` parameters are made relative to that."""
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    declared = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
    names = {
        node.id
        for cell in declared
        for node in ast.walk(ast.parse("".join(cell["source"])))
        if isinstance(node, ast.Name)
    }
    if unknown := sorted(set(parameters) - names):
        raise ValueError(f"{notebook} has no parameter {unknown[0]!r}.")
    values = json.dumps(parameters, default=lambda path: os.path.relpath(path, notebook.parent))
    command = [sys.executable, "-m", "papermill", str(notebook), str(executed), "-k", "python3"]
    options = [
        "--cwd",
        str(notebook.parent),
        "--no-progress-bar",
        "--log-level",
        "ERROR",
        "-y",
        values,
    ]
    # Otherwise a kernel that the user registered as python3 could win over this environment's.
    kernels = str(Path(sys.prefix, "share", "jupyter"))
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
    subprocess.run(
        command + options, check=True, env=os.environ | limits | {"JUPYTER_PATH": kernels}
    )


def fingerprint(notebook: Path, with_plots: bool = False) -> str:
    """A hash of what can change a notebook's numbers: its code, the modules that it uses, and
    the numerical libraries. Prose, comments and layout do not count."""
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    trees = {notebook.name: ast.parse(code)}
    waiting = _modules_used(trees[notebook.name])
    while waiting:
        module = waiting.pop()
        name = module.relative_to(PACKAGE).as_posix()
        if name not in trees and (with_plots or name != "plots.py"):
            trees[name] = ast.parse(module.read_text(encoding="utf-8"))
            waiting += _modules_used(trees[name])
    parts = [_without_docstrings(trees[name]) for name in sorted(trees)]
    parts += [version(library) for library in NUMERICAL_LIBRARIES]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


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


def _without_docstrings(tree: ast.AST) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)
