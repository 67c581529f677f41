"""Files as people save them."""

import json

import pandas as pd
import pytest

from crowdgp import read_annotations

LONG = "task,worker,label\n007,ann,yes\n007,bob,None\n7,ann,yes\n7,bob,yes\n"
WIDE = "id,ann,bob\n007,yes,None\n7,yes,yes\n"
VOTES = [["007", "ann", "yes"], ["007", "bob", "None"], ["7", "ann", "yes"], ["7", "bob", "yes"]]
SAVED = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "title": lambda text: "Round 2, final\n\n" + text,
    "padded title": lambda text: "Round 2,,\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces": lambda text: text.replace(",", " , "),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "letter case": lambda text: text.replace("yes", "Yes", 1).replace(
        "task,worker,label", "Item ID,RATER,Answer"
    ),
    "a typed name": lambda text: text.replace("7,bob,yes", "7,bob.,yes.").replace(
        "\n7,ann", "\n7,\uff41\uff4e\uff4e"
    ),
    "totals": lambda text: text + "Total,2,2\n",
    "statistics": lambda text: text + "Column total,2,2\nMedian,1,1\nSD,0.5,0\n",
    "footers": lambda text: text + "TOTAL (n),2,2\n% agreement,50%\nSaved by the team\n",
    "second header": lambda text: text.replace("\n", "\nitem,label,label\n", 1),
    "pasted together": lambda text: text + text.splitlines()[0],
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("text", [LONG, WIDE], ids=["long", "wide"])
def test_files_as_people_save_them(text, how, save, votes):
    y = read_annotations(save(SAVED[how](text)))
    assert votes(y) == VOTES
    assert "Kept as a class: 'None'" in str(y.report)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_other_formats(suffix, tmp_path, votes):
    frame, path = (
        pd.DataFrame(VOTES, columns=["task", "worker", "label"]),
        tmp_path / f"votes.{suffix}",
    )
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path, index=False)
    assert votes(read_annotations(path)) == VOTES


def test_long_numeric_ids_beside_a_gap_keep_every_digit(save, votes):
    rows = [
        {"task": 2**60 + 1, "worker": 1, "label": 1},
        {"task": 2**60 + 2, "worker": 1, "label": 0.0},
        {"worker": 1},
    ]
    y = read_annotations(save("\n".join(map(json.dumps, rows)), "votes.jsonl"))
    assert votes(y) == [[str(2**60 + 1), "1", "1"], [str(2**60 + 2), "1", "0"]]


def test_every_row_is_accounted_for(save):
    y = read_annotations(
        [save(LONG + "8,ann,\n7,cy,Unsure\n"), save("task,worker,label\n7,ann,yes\n", "more.csv")]
    )
    assert y.report.left_out == {"empty": 1, "skipped, with the answer 'Unsure'": 1}
    assert (y.n_votes, y.n_repeats, list(y.tasks)) == (5, 1, ["007", "7", "8"])
    assert read_annotations(save(LONG), missing=["none"]).n_votes == 3


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("task,worker,label\n", "a.csv", "nothing below the header"),
        (LONG + "8,ann,yes,but\n", "a.csv", "Row 6 has a cell, 'but', under no heading"),
        (LONG + '8,ann,"yes\n9,ann,yes\n', "a.csv", "stray quote"),
        (
            'task,worker,label,text\n1,a,x,"Hi\n2,a,y,so "ok\n3,a,y,ok\n',
            "a.csv",
            "Row 2 has a stray",
        ),
        (LONG, "a.parquet", "not a Parquet file"),
        (WIDE + "id,bob,ann\n8,yes,None\n", "a.csv", "Row 4 is the header in another order"),
        (LONG, "a.zip", "not a zip"),
        (LONG + ",ann,yes\n", "a.csv", "Row 6 has a label but no task"),
        (LONG, "a.xlsx", "not an Excel workbook"),
        ("task,worker,label\n1.23E+17,a,x\n1.23E+17,a,y\n", "a.csv", "rounded by a spreadsheet"),
        ("{oops", "a.jsonl", "neither JSON nor JSON Lines"),
        ('[{"data": {}, "annotations": [3]}]', "a.json", "not its structure"),
    ],
)
def test_a_broken_file_is_named(content, name, message, save):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read_annotations(save(content, name))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(encoding, save, follow):
    path = save("task,worker,label\n1,a,caf\xe9\n".encode(encoding))
    assert follow(path, "not utf-8 text")[0].classes.tolist() == ["caf\xe9"]


@pytest.mark.parametrize("cell", ["['a', 'b']", "['a' 'b']", "[np.str_('a'), np.str_('b')]"])
def test_lists_as_python_prints_them(cell, save):
    y = read_annotations(save(f'id,labels\n1,"{cell}"\n'), columns="labels")
    assert y.classes.tolist() == ["a", "b"]


def test_classes_in_scientific_notation(save):
    y = read_annotations(save("task,worker,label\n1,a,2E+00\n1,b,1.0E+01\n"))
    assert y.classes.tolist() == ["2", "10"]


def test_a_box_for_comments_is_no_second_question(save):
    y = read_annotations(save("HITId,WorkerId,Answer.pet,Answer.comments\nH,a,cat,Thanks\n"))
    assert y.classes.tolist() == ["cat"]


def test_a_chosen_separator(save, votes):
    assert votes(read_annotations(save(LONG.replace(",", ":")), separator=":")) == VOTES


def test_lines_within_a_cell_are_not_rows(save):
    y = read_annotations(save('task,worker,label,text\n1,a,x,"Well,\n1, 2, 3, go"\n2,a,y,ok\n'))
    assert y.texts.tolist() == ["Well,\n1, 2, 3, go", "ok"]
