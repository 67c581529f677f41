"""One look for every figure, and one colour for each method."""

import warnings
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from crowdgp.files import atomic_path

COLOURS = {
    "RFF": "#0173b2",
    "RFF, cold start": "#56b4e9",
    "VFF": "#d55e00",
    "VFF, warm start": "#2b2b2b",
    "SVGPCR": "#6a3d9a",
    "VGPCR": "#029e73",
    "GP-MV": "#cc78bc",
    "Rodrigues": "#7a5230",
    "Raykar": "#de8f05",
    "Yan": "#8fc31f",
    "MV": "#949494",
    "WMV": "#4d4d4d",
    "fCM": "#b5a300",
    "IRCM": "#6a3d9a",
    "CrowdGP": "#c1002a",
}
COLOURS |= {"EM-SLME": COLOURS["Raykar"], "EM-PMLA": COLOURS["Yan"]}
SPARE_COLOURS = ("#17becf", "#f781bf", "#1b4965", "#ffd92f", "#9467bd", "#8c8c00")


def use_style() -> None:
    # seaborn's grids lay themselves out, and say so each time.
    warnings.filterwarnings("ignore", "The figure layout has changed")
    sns.set_theme(
        context="notebook",
        style="whitegrid",
        palette="colorblind",
        rc={"figure.constrained_layout.use": True, "grid.color": "0.92", "legend.fontsize": 9},
    )


def colours(methods: Iterable[str]) -> dict[str, str]:
    """Each method's colour. Those that have none of their own take the spare ones in turn."""
    spare = cycle(SPARE_COLOURS)
    return {method: COLOURS.get(method) or next(spare) for method in dict.fromkeys(methods)}


def hide_overlaps(figure: Figure, labels: Iterable[Text]) -> None:
    """Hide each label that would cover an earlier one."""
    figure.draw_without_rendering()
    taken: list[Bbox] = []
    for label in labels:
        box = label.get_window_extent()
        label.set_visible(not box.count_overlaps(taken))
        taken += [box] * label.get_visible()


def save(figure: Figure, path: str | Path) -> None:
    """Write the figure to `path`, and as a PDF beside it."""
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=110, bbox_inches="tight")
    with atomic_path(Path(path).with_suffix(".pdf")) as partial:
        # Undated, so that drawing the same figure again changes no byte.
        figure.savefig(partial, bbox_inches="tight", metadata={"CreationDate": None})
