import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from crowdgp import CrowdGP, load_model, save_model
from crowdgp.text import TextFeatures

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def frame(*texts):
    return pd.DataFrame({"text": texts})


@pytest.fixture(scope="module")
def encoder():
    library = pytest.importorskip("sentence_transformers", reason="embed is an optional extra")
    try:
        return library.SentenceTransformer(ENCODER)
    except OSError:
        pytest.skip(f"{ENCODER} cannot be downloaded")


def test_they_are_the_tf_idf_of_every_shared_term(monkeypatch):
    monkeypatch.setattr("crowdgp.text.BATCH_TEXTS", 400)
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(1500, size=12)) for _ in range(600)]
    settings = {"min_df": 2, "sublinear_tf": True}
    words = TfidfVectorizer(ngram_range=(1, 2), **settings).fit_transform(texts)
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 6), **settings).fit_transform(texts)
    features = TextFeatures("text").fit(frame(*texts)).transform(frame(*texts))
    assert features.shape[1] > 4096
    gaps = np.abs((features @ features.T - words @ words.T - runs @ runs.T).toarray())
    assert np.quantile(gaps, 0.95) < 1e-3  # a few terms share a hash


def test_scripts_without_spaces_numbers_and_missing_text():
    features = TextFeatures("text").fit_transform(frame("很好看", "真好看", "太差了", None, 7))
    alike = (features @ features.T).toarray()
    assert alike[0, 1] > alike[0, 2]
    assert not alike[3].any()


def test_a_column_without_text_is_named():
    with pytest.raises(ValueError, match="'text' has text for fewer than two"):
        TextFeatures("text").fit(frame("", None, "alone"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ValueError, match=r"crowdgp\[embed\]"):
        TextFeatures("text", embed="any").fit(frame("a", "a"))


def test_an_embedding_knows_unseen_words_and_is_saved_by_name(encoder, tmp_path):
    pets = ["dog", "cat", "puppy", "kitten", "hamster", "pony", "parrot", "goat", "sheep", "duck"]
    cars = ["car", "truck", "bus", "van", "tram", "train", "taxi", "jeep", "scooter", "tractor"]
    model = make_pipeline(TextFeatures("text", ENCODER, progress=False), CrowdGP())
    model.fit(frame(*pets, *cars), ["pet"] * 10 + ["car"] * 10)
    save_model(model, tmp_path / "model.skops")
    schema = zipfile.ZipFile(tmp_path / "model.skops").read("schema.json").decode()
    assert ENCODER in schema
    assert "crowdgp.text" not in schema
    new = frame("rabbit", "motorbike")
    assert load_model(tmp_path / "model.skops").predict(new).tolist() == ["pet", "car"]


def test_a_folder_is_loaded_but_never_its_code(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("plain", "custom"):
        encoder.save(name, create_model_card=False)
    assert TextFeatures("text", "plain").fit(frame("a", "a")).encoder_ == str(tmp_path / "plain")
    listing = tmp_path / "custom/modules.json"
    modules = json.loads(listing.read_text())
    listing.write_text(json.dumps([*modules[:-1], modules[-1] | {"type": "own.Layer"}]))
    (tmp_path / "custom/own.py").write_text("open('ran', 'w').close()\n")
    for name in ("custom", "./no/such/folder"):
        with pytest.raises(ValueError, match="Cannot load the encoder"):
            TextFeatures("text", name).fit(frame("a", "a"))
    assert not (tmp_path / "ran").exists()
