import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from crowdgp.datasets import (
    Dataset,
    cubes_profile,
    load_bbc,
    load_music,
    load_polarity,
    load_sphere,
    make_cubes,
    one_coin_confusions,
    simulate_votes,
    vote_sets,
)
from crowdgp.datasets.download import fetch

CONTENT = b"task,worker,label\n" * 500


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.replies.pop(0)
        self.send_response(200 if body else 503)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("CROWDGP_DATA", raising=False)
    monkeypatch.setenv("CROWDGP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.registry = (
            f"http://127.0.0.1:{server.server_port}/a.csv",
            tmp_path / "registry.txt",
        )
        server.registry.write_text(
            f"set/a.csv {hashlib.sha256(CONTENT).hexdigest()} {server.url}\n"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server):
    server.replies = [CONTENT, b"never asked for"]
    assert [fetch("set/a.csv", server.registry).read_bytes() for _ in range(2)] == [CONTENT] * 2
    assert len(server.replies) == 1


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        (CONTENT[::-1], ValueError, "wrong checksum"),
        (CONTENT[:100], OSError, "downloading it failed"),
        (
            b"",
            OSError,
            r"set/a.csv is needed.*503.*Get it from http.*as .*cache/set/a.csv.*CROWDGP_DATA",
        ),
    ],
    ids=["corrupt", "interrupted", "unavailable"],
)
def test_a_failed_download_leaves_nothing_and_can_be_retried(
    server, tmp_path, reply, error, message
):
    server.replies = [reply] * 3 + [CONTENT]
    with pytest.raises(error, match=message):
        fetch("set/a.csv", server.registry)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert fetch("set/a.csv", server.registry).read_bytes() == CONTENT


def test_one_busy_reply_is_not_fatal(server):
    server.replies = [b"", CONTENT]
    assert fetch("set/a.csv", server.registry).read_bytes() == CONTENT


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    with pytest.raises(OSError, match="cache .* cannot be written.*CROWDGP_CACHE"):
        fetch("set/a.csv", server.registry)


def test_drawn_cubes_follow_the_profile():
    X, _, truth = make_cubes(20_000, 0, drawn=True)
    chance = cubes_profile(np.abs(X).max(axis=1))
    for part in (chance < 0.5, chance > 0.5):
        assert truth[part].mean() == pytest.approx(chance[part].mean(), abs=0.015)


def test_a_mirror_is_checked_and_never_written(server, tmp_path, monkeypatch):
    copy = tmp_path / "mirror/set/a.csv"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(CONTENT)
    monkeypatch.setenv("CROWDGP_DATA", str(tmp_path / "mirror"))
    assert fetch("set/a.csv", server.registry) == copy
    copy.write_bytes(b"edited")
    with pytest.raises(ValueError, match="wrong checksum"):
        fetch("set/a.csv", server.registry)
    assert copy.read_bytes() == b"edited"


def test_cubes_is_a_balanced_shell():
    X, y, truth = make_cubes(20_000, 0)
    assert truth.mean() == pytest.approx(0.5, abs=0.03)
    assert np.abs(X[truth == 1]).max(axis=1).min() > np.abs(X[truth == 0]).max()
    assert y.label_codes[
        (y.worker_codes == 3) & (truth[y.task_codes] == 1)
    ].mean() == pytest.approx(0.1, abs=0.01)


def test_simulated_workers_are_distinct_and_equally_busy():
    y = simulate_votes(np.zeros(6000, int), one_coin_confusions([0.8] * 6, 2), 3, 0)
    assert y.n_repeats == 0
    np.testing.assert_allclose(y.labels_per_worker(), 3000, rtol=0.05)


def test_the_real_datasets_have_their_documented_sizes(mirror):
    music, polarity, sphere = load_music(), load_polarity(5), load_sphere()
    assert (music.X.shape, len(music.X_test), music.y.n_votes) == ((700, 124), 300, 2945)
    assert (len(polarity.X), len(polarity.X_test), polarity.y.n_votes) == (4999, 5434, 27746)
    assert (polarity.y.label_codes == polarity.truth[polarity.y.task_codes]).mean() > 0.75
    assert list(polarity.y.workers) == list(range(203))
    assert (sphere.X.shape, len(sphere.X_test), len(sphere.y.workers)) == ((23819, 12), 3050, 8)
    assert load_bbc().groupby("topic").size().min() > 300


@pytest.mark.parametrize(
    ("X", "truth", "message"),
    [
        (np.eye(2), [0, 1, 1], "X has 2 rows for 3"),
        (np.eye(3), [1, 2, 2], "positions in y.classes"),
    ],
)
def test_a_dataset_whose_parts_disagree_is_refused(X, truth, message):
    y = simulate_votes(np.array([0, 1, 1]), one_coin_confusions([0.9], 2))
    with pytest.raises(ValueError, match=message):
        Dataset(X, y, np.array(truth))


def test_the_winner_of_a_comparison_of_populations_is_kept_whatever_its_side(tmp_path, monkeypatch):
    file = tmp_path / "pairs.txt"
    file.write_text("1 2.0 9.0\n" * 30)
    monkeypatch.setattr(vote_sets, "fetch", lambda name: file)
    _, y, truth = vote_sets.load_population()
    assert set(y.outcomes) == {0, 1}
    assert (y.items[np.where(y.outcomes == 1, y.left_codes, y.right_codes)] == 2).all()
    assert truth.to_dict() == {2: -2, 9: -9}
