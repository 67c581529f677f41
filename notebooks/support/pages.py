"""Pieces of the Markdown pages in a results folder."""

from pathlib import Path
from typing import Any

import pandas as pd

MOST_ROWS, MOST_COLUMNS = 30, 12  # of a table that is shown, not only linked
MARKED = {"holds": "**holds**", "fails": "**fails**", "inconclusive": "inconclusive"}


def markdown_table(table: pd.DataFrame) -> str:
    """A table of ready-formatted cells as Markdown, without the index."""
    rows = [table.columns, ["---"] * table.shape[1], *table.fillna("").to_numpy()]
    return "".join("| " + " | ".join(map(str, row)) + " |\n" for row in rows)


def interval(row: pd.Series) -> str:
    """What `judge` found, in a few characters."""
    if pd.isna(row["estimate"]):
        return "runs missing"
    digits = 2 if abs(row["estimate"]) >= 1 or row["high"] - row["low"] >= 0.06 else 3
    digits = 0 if abs(row["estimate"]) >= 20 else digits
    if pd.isna(row["low"]):
        return f"{row['estimate']:.{digits}f}, too few runs"
    return f"{row['estimate']:.{digits}f} ± {row['high'] - row['estimate']:.{digits}f}"


def verdict_matrix(verdicts: pd.DataFrame) -> str:
    """A row for each claim and a column for each `data`."""
    cells = [
        f"{MARKED[row['verdict']]} <sub>{interval(row)}</sub>" for _, row in verdicts.iterrows()
    ]
    wide = verdicts.assign(cell=cells).pivot(index="claim", columns="data", values="cell")
    wide = wide.reindex(index=verdicts["claim"].unique(), columns=verdicts["data"].unique())
    return markdown_table(wide.reset_index())


def numbers(table: pd.DataFrame) -> str:
    """A table with three decimals."""
    floats = table.select_dtypes(float)
    return markdown_table(
        table.assign(**floats.map("{:.3f}".format, na_action="ignore").astype(object))
    )


def experiment_sections(index: dict[str, dict[str, Any]], folder: Path) -> str:
    """For each experiment with results: its question, figures, short tables and files."""
    text = ""
    for name, experiment in index.items():
        files = [file for file in experiment["files"] if (folder / file).exists()]
        figures = {f: says for f, says in experiment["figures"].items() if (folder / f).exists()}
        links = [*files, *(str(Path(figure).with_suffix(".pdf")) for figure in figures)]
        links = [link for link in [*links, f"notebooks/{name}.ipynb"] if (folder / link).exists()]
        if not links and not figures:
            continue
        text += f"\n## {name}\n\n{experiment['question']}\n\n"
        text += "".join(f"![{says}]({figure})\n\n" for figure, says in figures.items())
        if not any(file.endswith(".md") for file in files):  # or it has pages of its own
            tables = [pd.read_csv(folder / file) for file in files if file.endswith(".csv")]
            text += "".join(f"{numbers(table)}\n" for table in tables if _is_small(table))
        text += ", ".join(f"[{link}]({link})" for link in links) + "\n"
    return text


def _is_small(table: pd.DataFrame) -> bool:
    return len(table) <= MOST_ROWS and table.shape[1] <= MOST_COLUMNS
