"""The classifiers inside CrowdGP and CrowdClassifier, and their link, as named arrays."""

from typing import Any

import numpy as np

from crowdgp.crowd.basis import Basis, View
from crowdgp.crowd.link import Link
from crowdgp.crowd.out_of_fold import Committee
from crowdgp.crowd.regression import Regression
from crowdgp.persistence.records import Fields, Kind


def _write_regression(regression: Regression) -> Fields:
    basis = regression.basis
    return {
        "columns": basis.view.columns,
        "centre": basis.view.centre,
        "scale": basis.view.scale,
        "unit_rows": basis.view.unit_rows,
        "inducing": basis.inducing,
        "length_scale": basis.length_scale,
        "knots": basis.knots,
        "degree": basis.degree,
        "weights": regression.weights,
    }


def _read_regression(
    columns: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    unit_rows: bool,
    inducing: np.ndarray,
    length_scale: float,
    knots: np.ndarray,
    degree: int,
    weights: np.ndarray,
) -> Regression:
    view = View(columns, centre, scale, unit_rows)
    whitener = np.empty((inducing.shape[1], 0))  # the weights already hold it; its length is used
    return Regression(Basis(view, inducing, length_scale, whitener, knots, degree), weights)


def _write_committee(committee: Committee) -> Fields:
    return {"members": committee.members, "n_classes": committee.n_classes}


def _read_committee(members: list[Any], n_classes: int) -> Committee:
    return Committee(members, n_classes)


def _write_link(link: Link) -> Fields:
    return {"slopes": link.slopes, "offsets": link.offsets}


def _read_link(slopes: np.ndarray, offsets: np.ndarray) -> Link:
    return Link(slopes, offsets)


KINDS = [
    Kind("matern-regression", _read_regression, Regression, _write_regression),
    Kind("committee", _read_committee, Committee, _write_committee),
    Kind("linear-log-link", _read_link, Link, _write_link),
]
