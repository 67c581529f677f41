"""Format 1 stores these classes by name and field. Changing one needs a migration."""

import dataclasses
import pkgutil

import pytest

from crowdgp.persistence import TRUSTED

FORMAT_1 = {
    "crowd.basis.Basis": "view inducing length_scale whitener knots degree",
    "crowd.basis.View": "columns centre scale unit_rows",
    "crowd.calibration.Link": "slopes offsets",
    "crowd.out_of_fold.Committee": "members n_classes",
    "crowd.regression.Regression": "basis weights",
    "features.Inputs": "centre scale",
    "latent.FourierPosterior": "inputs frequencies variance mean root value",
    "baselines.exact.ExactPosterior": "X variance length_scale root_precision solved root value",
}


@pytest.mark.parametrize("name", FORMAT_1)
def test_stored_classes_keep_their_names_and_fields(name):
    stored = pkgutil.resolve_name(f"crowdgp.{name}")
    assert f"{stored.__module__}.{stored.__name__}" == f"crowdgp.{name}"
    assert f"crowdgp.{name}" in TRUSTED
    assert [field.name for field in dataclasses.fields(stored)] == FORMAT_1[name].split()
