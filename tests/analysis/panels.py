"""Simulated judges, with the truth that they judge."""

import numpy as np
import pandas as pd

from crowdgp import Annotations
from crowdgp.datasets import binary_confusions, simulate_votes


def lenient_panel(n=1000, share=0.5, seed=0):
    """All three judges take a third of the failures for passes."""
    rng = np.random.default_rng(seed)
    truth = pd.Series((rng.random(n) < share).astype(int))
    seeming = truth.to_numpy() | (rng.random(n) < 1 / 3)
    return simulate_votes(seeming, binary_confusions([0.93] * 3, [0.93] * 3), None, rng), truth


def judged_systems(n_systems=12, n_prompts=300, spread=0.5, seed=0):
    """Every system answers every prompt. On some prompts all the judges fail every answer."""
    rng = np.random.default_rng(seed)
    system, prompt = np.indices((n_systems, n_prompts)).reshape(2, -1)
    skill = np.linspace(-spread, spread, n_systems)[system]
    truth = skill + rng.normal(0.4, 1, n_prompts)[prompt] + rng.normal(0, 0.5, len(system)) > 0
    seeming = truth & (rng.random(n_prompts) > 0.15)[prompt]
    y = simulate_votes(seeming.astype(int), binary_confusions([0.9] * 4, [0.9] * 4), None, rng)
    return y, pd.Series(truth.astype(int)), system, prompt


def raters(lean=0.0, seed=0):
    """Five groups of 300 with means from 2.2 to 3.8, and three raters with noise 0.6."""
    rng = np.random.default_rng(seed)
    group = np.arange(1500) % 5
    truth = (2.2 + 0.4 * group + rng.normal(0, 0.7, 1500)).round().clip(1, 5).astype(int)
    ratings = (truth[:, None] + rng.normal(lean, 0.6, (1500, 3))).round().clip(1, 5)
    return Annotations.from_matrix(ratings, order=[1, 2, 3, 4, 5]), pd.Series(truth), group


def covers(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).to_numpy()


def listeners(seed, levels=(3, 3), n_listeners=15, teams=False):
    """Ratings of 30 clips for each system, by listeners who each have a taste for every system."""
    rng = np.random.default_rng(seed)
    system, clip = np.indices((len(levels), 30)).reshape(2, -1)
    n_workers = n_listeners * (len(levels) if teams else 1)
    tastes = rng.normal(0, 0.4, n_workers) + rng.normal(0, 0.35, (len(levels), n_workers))
    quality = np.array(levels)[system] + rng.normal(0, 0.4, 30)[clip]
    heard = quality[:, None] + tastes[system] + rng.normal(0, 0.6, (len(system), n_workers))
    if teams:
        heard[system[:, None] != np.arange(n_workers) // n_listeners] = np.nan
    return Annotations.from_matrix(heard.round().clip(1, 5), order=range(1, 6)), system, clip
