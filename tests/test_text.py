import json
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from crowdgp import CrowdGP, load_model, save_model
from crowdgp.text import TextFeatures, _encoder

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
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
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


@pytest.fixture
def hub(monkeypatch):
    """A stand-in for sentence-transformers. Each commit gives other vectors; a word is a token."""

    class Encoder:
        max_seq_length = 4

        def __init__(self, name, revision, trust_remote_code):
            self.commit = revision if revision in ("1", "2") else library.latest
            library.n_loads += 1

        def tokenizer(self, text, verbose):
            return {"input_ids": text.split()}

        def encode(self, texts, **options):
            library.seen = texts
            return np.full((len(texts), 1), float(self.commit))

    library = SimpleNamespace(SentenceTransformer=Encoder, latest="1", n_loads=0)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    cache = SimpleNamespace(hf_hub_download=lambda *_, **__: f"{library.latest}/modules.json")
    monkeypatch.setitem(sys.modules, "huggingface_hub", cache)
    yield library
    _encoder.cache_clear()


def saved_and_opened_anew(embed, path):
    model = make_pipeline(TextFeatures("text", embed), CrowdGP())
    save_model(model.fit(frame(*"abab"), list("xyxy")), path)
    _encoder.cache_clear()
    return load_model(path)[0]


def test_a_saved_model_keeps_to_its_encoders_revision(hub, tmp_path):
    features = saved_and_opened_anew("any", tmp_path / "model.skops")
    hub.latest = "2"
    assert features.transform(frame("a"))[0, -1] == 1
    assert clone(features).fit_transform(frame("a", "a"))[0, -1] == 2


def test_an_encoder_is_loaded_once_and_alone_sees_its_prefix(hub, tmp_path):
    features = TextFeatures("text", "any", prefix="query: ")
    save_model(make_pipeline(features, CrowdGP()).fit(frame(*"abab"), list("xyxy")), tmp_path / "m")
    terms = load_model(tmp_path / "m")[0].transform(frame("a"))[:, :-1]
    assert (hub.n_loads, hub.seen) == (1, ["query: a"])
    plain = TextFeatures("text").fit(frame(*"abab")).transform(frame("a"))
    np.testing.assert_array_equal(terms.toarray(), plain.toarray())


def test_an_encoders_folder_that_has_changed_is_refused(hub, tmp_path):
    weights = tmp_path / "encoder/weights"
    weights.parent.mkdir()
    weights.write_text("old")
    features = saved_and_opened_anew(str(weights.parent), tmp_path / "model.skops")
    weights.write_text("new")
    with pytest.raises(ValueError, match="has changed since the fit"):
        features.transform(frame("a"))
    weights.write_text("old")
    assert features.transform(frame("a"))[0, -1] == 1


def test_the_cut_of_long_texts_is_stated(hub):
    with pytest.warns(UserWarning, match="first 4 tokens .* cuts 1 of these 3"):
        TextFeatures("text", "any").fit_transform(frame("a", "a b c d", "a b c d e"))


def test_a_real_encoder_has_a_revision_and_a_limit(encoder):
    features = TextFeatures("text", ENCODER, progress=False)
    with pytest.warns(UserWarning, match="first 256 tokens .* cuts 1 of these 2"):
        features.fit_transform(frame("word " * 254, "word " * 255))
    assert len(features.revision_) == 40
