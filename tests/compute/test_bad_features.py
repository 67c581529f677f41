import numpy as np
import pytest
from conftest import make_crowd
from scipy import sparse

from crowdgp import RFFGPCR, CrowdGP
from crowdgp.baselines import VGPCR


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e39, -1e39])
def test_the_first_row_that_float32_cannot_hold_is_named(value, form):
    X = np.full((3000, 4), np.finfo(np.float32).max, dtype=float)
    CrowdGP()._check_features(form(X), None, reset=True)
    X[[2500, 2900], 1] = value
    with pytest.raises(ValueError, match="row 2500 hold NaN or infinity"):
        CrowdGP()._check_features(form(X), None, reset=True)


@pytest.mark.parametrize("make", [CrowdGP, RFFGPCR, VGPCR])
@pytest.mark.parametrize("form", ["frame", "sparse", "masked"])
def test_dask_without_plain_chunks_is_told_what_to_pass(make, form):
    array, frame = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
    X, y, _ = make_crowd(40)
    chunked = array.from_array(X, (20, 3))
    odd = {
        "frame": frame.from_dask_array,
        "sparse": lambda X: X.map_blocks(sparse.csr_array),
        "masked": lambda X: array.ma.masked_less(X, 0),
    }[form](chunked)
    for call in (lambda: make().fit(odd, y), lambda: make().fit(X, y).predict(odd)):
        with pytest.raises(ValueError, match="dense, unmasked NumPy chunks.*to_dask_array"):
            call()
