import pytest

from support import fingerprints

FILES = {
    "kit/__init__.py": 'HOMES = {"fit": "kit.model"}\ndef __getattr__(name): ...',
    "kit/model.py": '"""Prose."""\nfrom .parts import step\ndef fit(): return 1',
    "kit/parts/__init__.py": "from kit.parts.steps import step",
    "kit/parts/steps.py": 'def step(): return open("table.csv")',
    "kit/parts/table.csv": "1",
    "kit/other.py": "def other(): return 1",
    "notebooks/helper.py": "value = 1",
    "notebooks/mine.csv": "1",
    "results/runs.csv": "1",
}
LAZY = "from kit import fit"


@pytest.fixture
def changes(tmp_path, monkeypatch):
    """Whether an edit to a file of a small project changes the fingerprint of a cell."""
    monkeypatch.setattr(fingerprints, "ROOT", tmp_path)
    monkeypatch.setattr(fingerprints, "NOTEBOOKS", tmp_path / "notebooks")

    def forget():
        for function in vars(fingerprints).values():
            getattr(function, "cache_clear", lambda: None)()

    def changes(cell, edited, old="1", new="2", calls=()):
        assert old in FILES[edited]
        hashes = set()
        for files in (FILES, {edited: FILES[edited].replace(old, new)}):
            for name, text in files.items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)
            forget()
            hashes.add(fingerprints.fingerprint([cell], calls))
        return len(hashes) == 2

    yield changes
    forget()


@pytest.mark.parametrize(
    ("cell", "edited"),
    [
        (LAZY, "kit/model.py"),
        (LAZY, "kit/parts/table.csv"),
        (f"%matplotlib inline\n!ls -l\n{LAZY}", "kit/model.py"),
        (f"%%time\n{LAZY}", "kit/model.py"),
        ("import kit", "kit/other.py"),
        ("import kit.model\nkit.other", "kit/other.py"),
        ("from kit import *", "kit/other.py"),
        ("from helper import value", "notebooks/helper.py"),
        ("%run -i helper.py", "notebooks/helper.py"),
        ('open("mine.csv")', "notebooks/mine.csv"),
    ],
)
def test_what_a_cell_uses_counts(changes, cell, edited):
    assert changes(cell, edited)


def test_what_an_entry_of_the_configuration_names_counts(changes):
    entry = {"loader": "kit.fit", "arguments": {"path": "mine.csv"}}
    assert changes("", "kit/model.py", calls=entry)
    assert changes("", "notebooks/mine.csv", calls=entry)
    assert not changes("", "kit/other.py", calls=entry)


def test_prose_results_and_unused_modules_do_not_count(changes):
    assert not changes(LAZY, "kit/model.py", "Prose", "Other prose")
    assert not changes(LAZY, "kit/other.py")
    assert not changes('tables = "../results/runs.csv"', "results/runs.csv")


def test_a_cells_code_counts_and_its_comments_do_not():
    cells = ["x = 1", "x=1  # one", "x = 2"]
    plain, commented, changed = (fingerprints.fingerprint([cell]) for cell in cells)
    assert plain == commented != changed
