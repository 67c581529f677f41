"""One look for every figure, and one colour for each method."""

import warnings
from pathlib import Path

import seaborn as sns
from matplotlib.figure import Figure

from crowdgp.files import atomic_path

COLOURS = {
    "RFF": "#0173b2",
    "VFF": "#d55e00",
    "VGPCR": "#029e73",
    "GP-MV": "#cc78bc",
    "Rodrigues": "#7a5230",
    "Raykar": "#de8f05",
    "Yan": "#56b4e9",
    "MV": "#949494",
    "WMV": "#4d4d4d",
    "fCM": "#b5a300",
    "IRCM": "#6a3d9a",
    "CrowdGP": "#c1002a",
}
COLOURS |= {"EM-SLME": COLOURS["Raykar"], "EM-PMLA": COLOURS["Yan"]}
COLOURS["IRCM, balance=True"] = COLOURS["IRCM"]


def use_style() -> None:
    # seaborn's grids lay themselves out, and say so each time.
    warnings.filterwarnings("ignore", "The figure layout has changed")
    sns.set_theme(
        context="notebook",
        style="whitegrid",
        palette="colorblind",
        rc={"figure.constrained_layout.use": True, "grid.color": "0.92", "legend.fontsize": 9},
    )


def save(figure: Figure, path: str | Path) -> None:
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=110, bbox_inches="tight")
