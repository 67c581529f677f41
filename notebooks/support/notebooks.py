"""Running a notebook from a rule."""

import ast
import base64
import hashlib
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any

import yaml

from support.fingerprints import parse_cell

FOLDER = Path("notebooks")


def prepare_papermill() -> str:
    """The command that runs papermill with this environment's kernel."""
    # Otherwise a kernel that the user registered as python3 could win.
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))
    options = "-k python3 --no-progress-bar --log-level ERROR --no-request-save-on-cell-execute"
    return f"{shlex.quote(sys.executable)} -m papermill {options}"


def notebook(name: str) -> Path:
    """One of the workflow's own, or else one that stands beside the reader's."""
    own = FOLDER / f"workflow/{name}.ipynb"
    return own if own.exists() else FOLDER / f"{name}.ipynb"


def digest(name: str, value: object) -> str:
    """A few characters that stand for a long value where Snakemake says why a job runs again."""
    return f"{name} {hashlib.sha256(repr(value).encode()).hexdigest()[:8]}"


def arguments(notebook: Path, parameters: dict[str, Any]) -> str:
    """papermill's arguments, up to the output. Every notebook runs in notebooks/, so `Path`
    parameters are made relative to that."""
    if unknown := sorted(set(parameters) - declared(notebook)):  # papermill would only warn
        raise ValueError(f"{notebook} has no parameter {unknown[0]!r}.")
    values = yaml.safe_dump(_relative(parameters, FOLDER), sort_keys=False)
    encoded = base64.b64encode(values.encode()).decode()  # safe from the shell and from Snakemake
    return f"--cwd {FOLDER} -b {encoded} {notebook}"


def declared(notebook: Path) -> set[str]:
    """The names that the cell tagged `parameters` sets."""
    return {
        node.id
        for cell in code_cells(notebook, tag="parameters")
        for node in ast.walk(parse_cell(cell))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }


def announcement(notebook: Path, parameters: dict[str, Any]) -> str:
    """What a job says as it starts: the notebook, and its values that config.yaml replaces."""
    lines = [f"Running {notebook.as_posix()}"]
    for name, written in _written_values(notebook).items():
        if name in parameters and written != repr(parameters[name]):
            lines.append(
                f"    config.yaml sets {name} = {parameters[name]!r}, so the notebook's "
                f"{name} = {written} is not used."
            )
    return "\n".join(lines)


def code_cells(notebook: Path, tag: str | None = None) -> list[str]:
    return [
        "".join(cell["source"])
        for cell in _cells(notebook)
        if cell["cell_type"] == "code" and tag in [None, *cell["metadata"].get("tags", [])]
    ]


def question(notebook: Path) -> str:
    """The title."""
    return "".join(_cells(notebook)[0]["source"]).partition("\n")[0].lstrip("# ")


def _written_values(notebook: Path) -> dict[str, str]:
    return {
        ast.unparse(statement.targets[0]): ast.unparse(statement.value)
        for cell in code_cells(notebook, tag="parameters")
        for statement in ast.walk(parse_cell(cell))
        if isinstance(statement, ast.Assign)
    }


def _cells(notebook: Path) -> list[dict[str, Any]]:
    return json.loads(notebook.read_text(encoding="utf-8"))["cells"]


def _relative(parameters: dict[str, Any], folder: Path) -> dict[str, Any]:
    return json.loads(json.dumps(parameters, default=lambda path: os.path.relpath(path, folder)))
