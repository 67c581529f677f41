"""Verdicts on which of two items is the better."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdgp.votes.annotations import refuse_rows, with_columns
from crowdgp.votes.ids import encode, positions

OUTCOMES = {"left": 1.0, "right": 0.0, "tie": 0.5}


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons:
    """Who preferred which item of which pair: the `y` of `CrowdRanking`.

    Build it with `from_frame` or `crowdgp.read_comparisons`.

    Attributes
    ----------
    items, workers : Index
        The user's own ids.
    left_codes, right_codes, worker_codes : ndarray of shape (n_comparisons,)
        Comparison c showed `items[left_codes[c]]` first and `items[right_codes[c]]` second.
    outcomes : ndarray of shape (n_comparisons,)
        1 if the left item won, 0 if the right one did, and 0.5 for a tie.
    prompts, prompt_codes : Index and ndarray, or None
        The prompt or question on which each pair was compared.
    anonymous : bool
        Whether the judges are unknown. They then count as one worker.
    groups : ndarray of shape (n_comparisons,) or None
        The category of each comparison. The report ranks the items within each.

    Examples
    --------
    >>> table = pd.DataFrame({"worker": "ann", "left": "a", "right": ["b", "c", "d"]})
    >>> y = Comparisons.from_frame(table.assign(label=["left", "c", "tie"]))
    >>> y, y.outcomes
    (Comparisons(3 comparisons; 4 items, 1 workers), array([1. , 0. , 0.5]))
    """

    items: pd.Index
    workers: pd.Index
    left_codes: np.ndarray
    right_codes: np.ndarray
    worker_codes: np.ndarray
    outcomes: np.ndarray
    prompts: pd.Index | None = None
    prompt_codes: np.ndarray | None = None
    anonymous: bool = False
    groups: np.ndarray | None = None

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, missing: object = ()) -> "Comparisons":
        """Read a long table, with a row for each comparison.

        Parameters
        ----------
        frame : DataFrame of pandas or polars, or Arrow table
            With columns left, right and label, and usually worker. A label is the winner's name,
            "left", "right" or "tie"; a row with an empty label is passed over. A column named
            prompt, or else task, says what each pair was compared on. One named group gives
            its category.
        missing : label or list
            Labels, such as "skip", that are no verdict.
        """
        frame = with_columns(frame, ["left", "right", "label"])
        label_codes, labels = encode(frame["label"], missing=missing)
        frame = frame[label_codes >= 0]
        item_codes, items = encode(pd.concat([frame["left"], frame["right"]]))
        left, right = np.split(item_codes, 2)
        refuse_rows(frame, (left < 0) | (right < 0), "has a label but lacks an item of its pair")
        refuse_rows(frame, left == right, "compares an item with itself")
        # The name of an item in the pair comes before a side.
        verdicts = label_codes[label_codes >= 0]
        winner = positions(labels, items)[verdicts]
        side = labels.astype(str).str.lower().map(OUTCOMES).to_numpy(dtype=float)[verdicts]
        outcomes = np.select([winner == left, winner == right], [1.0, 0.0], side)
        problem = 'names a winner who is not in the pair, nor "left", "right" or "tie"'
        refuse_rows(frame, np.isnan(outcomes), problem)

        anonymous = "worker" not in frame.columns
        judges, workers = encode(pd.Series(0, frame.index) if anonymous else frame["worker"])
        refuse_rows(frame, judges < 0, "has a label but no worker")
        prompt_codes = prompts = None
        prompt = "prompt" if "prompt" in frame.columns else "task"
        if prompt in frame.columns:
            prompt_codes, prompts = encode(frame[prompt])
            refuse_rows(frame, prompt_codes < 0, f"has a label but no {prompt}")
        ids = items.rename("item"), workers.rename("worker")
        groups = frame["group"].to_numpy() if "group" in frame.columns else None
        return cls(*ids, left, right, judges, outcomes, prompts, prompt_codes, anonymous, groups)

    def to_frame(self) -> pd.DataFrame:
        """The long table, a row for each comparison."""
        frame = pd.DataFrame({"worker": self.workers[self.worker_codes]})
        frame["left"] = self.items[self.left_codes]
        frame["right"] = self.items[self.right_codes]
        frame["label"] = pd.Series(self.outcomes).map({v: k for k, v in OUTCOMES.items()})
        if self.prompts is not None:
            frame["prompt"] = self.prompts[self.prompt_codes]
        if self.groups is not None:
            frame["group"] = self.groups
        return frame.drop(columns="worker") if self.anonymous else frame

    def __len__(self) -> int:
        return len(self.outcomes)

    def __repr__(self) -> str:
        ids = f"{len(self.items):,} items, {len(self.workers):,} workers"
        return f"Comparisons({len(self):,} comparisons; {ids})"
