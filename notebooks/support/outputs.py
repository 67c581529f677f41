"""Writing an experiment's table."""

from pathlib import Path

import pandas as pd

from crowdgp.files import atomic_path


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """A CSV file of results, without the index."""
    write_text(table.to_csv(index=False, float_format="%.6g", lineterminator="\n"), path)


def write_text(text: str, path: str | Path) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
