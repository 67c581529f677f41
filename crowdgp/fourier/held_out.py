"""What held-out votes decide: the predictions' temperature, and the width of VFF's prior."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from crowdgp.classifier.link import fit_slopes
from crowdgp.fourier.inference import Latent, Solution
from crowdgp.fourier.warm_start import Subsamples

N_FOLDS = 5
WIDTHS = (0.5, 3.0, 18.0)  # from nearly RFF to nearly the paper's VFF
DECISIVE = 5.0  # nats by which a wider prior must make the held-out votes likelier
JUDGED_ITEMS = 900  # enough to compare two widths
CALIBRATION_ITEMS = 5000


def left_out_temperature(latent: Latent, samples: Subsamples, fit: Solution) -> float:
    """For many classes and fixed features. One Newton step takes each item's own pull, q(z) less
    the softmax, out of its scores, as in Rad and Maleki's (2020) approximate leave-one-out.

    The step needs Σ at the mean curvature of the votes' likelihood, which is less than the bound's.
    """
    rows, link, items = samples.whole.rows, samples.whole.link, samples.order[:CALIBRATION_ITEMS]
    moments, evidence = samples.judge(fit, items)
    after, before = (link.label_posterior(moments, votes) for votes in (evidence, 0 * evidence))
    curvature = max(np.mean(after**2 - before**2), 1e-6)
    wider = replace(latent, variance_weight=2 * curvature).condition(rows, fit.theta, fit.sites)
    variance = wider.moments(rows.take(items))[:, -1:]
    moments[:, :-1] -= variance / np.maximum(1 - curvature * variance, 0.01) * (after - before)
    return 1 / fit_slopes(link.logits(moments), evidence)[0].item()


class CrossFit:
    """Draws of VFF's posterior, each fitted without one fold of the voted items.

    `solve(samples, width, number)` fits under a prior of that width, which is centred on that draw
    of frequencies. Its optimum is roughly a draw from the posterior (randomised MAP).
    """

    def __init__(self, solve: Callable[..., Solution], samples: Subsamples, n_folds: int) -> None:
        self.samples, self.link = samples, samples.whole.link
        self.folds = [samples.order[at::n_folds] for at in range(n_folds)]
        fold_of = np.arange(len(samples.order)) % n_folds - (n_folds == 1)  # a lone item stays in
        self.fit = cache(lambda width, at: solve(samples.take(fold_of != at), width, at))

    def choose_width(self) -> float:
        """Each wider prior is tried on more folds, until it is clearly worse or enough are seen."""
        best = WIDTHS[0]
        for width in WIDTHS[1:]:
            for n_draws in range(1, len(self.folds) + 1):
                lead = self._held_out(width, n_draws)[2] - self._held_out(best, n_draws)[2]
                if lead < -DECISIVE or n_draws * len(self.folds[0]) >= JUDGED_ITEMS:
                    break
            best = width if lead > DECISIVE else best
        return best

    def average(self, width: float | None) -> tuple[Solution, float]:
        """The mean of the draws, and its temperature.

        An item's label rests on the draw that did not see its votes, which the others have partly
        learnt by heart. A draw's noise flattens its slope, and the mean has less of that noise, so
        the temperature falls by the mean's variance over a single draw's.
        """
        labels, draws = self.samples.whole, [self.fit(width, at) for at in range(len(self.folds))]
        logits, slope, _ = self._held_out(width, len(draws))
        unseen = labels.rows.collect(labels.first_moments())
        unseen[np.concatenate(self.folds), :-1] = slope * logits[:, 1 - unseen.shape[1] :]
        moments = labels.rows.place(unseen)
        sites, _ = labels.update(moments, rounds=10)
        mean = replace(draws[0], posterior=[draw.posterior for draw in draws])
        X = labels.rows.take(self.samples.order[:CALIBRATION_ITEMS])
        each = np.array([self.link.logits(draw.posterior.moments(X)) for draw in draws])
        kept = each.mean(axis=0).var(axis=0).mean() / (each.var(axis=1).mean() or 1) or 1
        return replace(mean, sites=sites, moments=moments, counts=labels.counts), kept / slope

    def _held_out(self, width: float | None, n_draws: int) -> tuple[np.ndarray, float, float]:
        """The first draws' logits on their folds, their best slope, and the votes' likelihood."""
        parts = [self.samples.judge(self.fit(width, at), self.folds[at]) for at in range(n_draws)]
        moments, evidence = map(np.concatenate, zip(*parts, strict=True))
        (slope,), log_likelihood = fit_slopes(self.link.logits(moments), evidence)
        return self.link.logits(moments), slope, log_likelihood
