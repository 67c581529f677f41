import json

import pandas as pd
import pytest

from crowdgp import read_annotations, read_features
from crowdgp.readers import read_gold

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
    "pasted together": lambda text: text + text.splitlines()[0],
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="votes.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def votes(y):
    return sorted(y.to_frame().to_numpy().tolist())


def csv(*rows):
    return pd.DataFrame(rows).to_csv(index=False)


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("text", [LONG, WIDE], ids=["long", "wide"])
def test_files_as_people_save_them(text, how, save):
    y = read_annotations(save(SAVED[how](text)))
    assert votes(y) == VOTES
    assert "Kept as a class: 'None'" in str(y.report)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_other_formats(suffix, tmp_path):
    frame, path = (
        pd.DataFrame(VOTES, columns=["task", "worker", "label"]),
        tmp_path / f"votes.{suffix}",
    )
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path, index=False)
    assert votes(read_annotations(path)) == VOTES


def test_long_numeric_ids_beside_a_gap_keep_every_digit(save):
    rows = [
        {"task": 2**60 + 1, "worker": 1, "label": 1},
        {"task": 2**60 + 2, "worker": 1, "label": 0.0},
        {"worker": 1},
    ]
    y = read_annotations(save("\n".join(map(json.dumps, rows)), "votes.jsonl"))
    assert votes(y) == [[str(2**60 + 1), "1", "1"], [str(2**60 + 2), "1", "0"]]


def test_a_stray_column_is_not_an_annotator(save):
    assert (
        votes(read_annotations(save("id,ann,bob,Remarks\n007,yes,None,ok\n7,yes,yes,ok\n")))
        == VOTES
    )
    with pytest.raises(ValueError, match="'batch' does not hold"):
        read_annotations(save("id,ann,bob,batch\n1,x,y,b1\n2,y,x,b1\n"))


def test_every_row_is_accounted_for(save):
    y = read_annotations(
        [save(LONG + "8,ann,\n7,cy,Unsure\n"), save("task,worker,label\n7,ann,yes\n", "more.csv")]
    )
    assert y.report.left_out == {"empty": 1, "skipped, with the answer 'Unsure'": 1}
    assert (y.n_votes, y.n_repeats, list(y.tasks)) == (5, 1, ["007", "7", "8"])
    assert read_annotations(save(LONG), missing=["none"]).n_votes == 3


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (
            "task,worker,label,answer\n1,a,x,y\n",
            "'label', 'answer'. Pick one with --label-column",
            {"label_column": "answer"},
        ),
        (
            "task,worker,label\n1,a,caf\xe9\n".encode("cp1252"),
            "not utf-8 text.*--encoding",
            {"encoding": "cp1252"},
        ),
        (LONG.encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        (
            'task,worker,label\n1,a,"[""x"", ""y""]"\n',
            "Row 2 has several labels.*--split-multiple",
            {"split_multiple": True},
        ),
        ("task,who,label\n1,a,x\n", "No worker column.*--worker-column", {"worker_column": "who"}),
        (
            "id,who,what\n1,a,x\n2,b,y\n3,c,x\n",
            "'who' does not hold.*--worker-column",
            {"worker_column": "who", "label_column": "what"},
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, message, options, save):
    with pytest.raises(ValueError, match=message):
        read_annotations(save(content))
    assert read_annotations(save(content), **options).n_votes > 0


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("task,worker,label\n", "a.csv", "nothing below the header"),
        (LONG + "8,ann,yes,but\n", "a.csv", "Row 6 has a cell, 'but', under no heading"),
        (LONG + '8,ann,"yes\n9,ann,yes\n', "a.csv", "stray quote"),
        (LONG + ",ann,yes\n", "a.csv", "Row 6 has a label but no task"),
        (LONG, "a.xlsx", "not an Excel workbook"),
        ("{oops", "a.jsonl", "neither a JSON list nor JSON Lines"),
        ('[{"data": {}, "annotations": [3]}]', "a.json", "not its structure"),
    ],
)
def test_a_broken_file_is_named(content, name, message, save):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read_annotations(save(content, name))


@pytest.mark.parametrize(
    "answer",
    [
        lambda label: {"Answer.mood.label": label},
        lambda label: {
            "Answer.taskAnswers": json.dumps([{"mood": {name: name == label for name in "xy"}}])
            if label
            else "{}"
        },
        lambda label: {f"Answer.mood.{name}": str(name == label).lower() for name in "xy"},
    ],
)
def test_mechanical_turk(answer, save):
    given = [
        ("h1", "w1", "Approved", "x"),
        ("h1", "w2", "Rejected", "y"),
        ("h2", "w2", "Submitted", "y"),
        ("h2", "w1", "Approved", ""),
    ]
    text = csv(
        *[
            {"HITId": h, "WorkerId": w, "AssignmentStatus": s, "Input.url": f"u{h}"} | answer(a)
            for h, w, s, a in given
        ]
    )
    path = save(text.replace("\n", ",Approve,Reject\n", 1))
    y = read_annotations(path)
    assert (votes(y), y.report.left_out) == (
        [["h1", "w1", "x"], ["h2", "w2", "y"]],
        {"rejected": 1, "empty": 1},
    )
    assert list(read_annotations(path, task_column="Input.url").tasks) == ["uh1", "uh2"]


def test_toloka(save):
    header = "INPUT:text\tOUTPUT:r\tGOLDEN:r\tASSIGNMENT:assignment_id"
    header += "\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
    rows = '"a\nb"\t1\t\tp\tw\tAPPROVED\nc\t1\t2\tp\tw\tSUBMITTED\nc\t\t2\tq\tv\tEXPIRED\n'
    y = read_annotations(save(header + rows, "votes.tsv"), text_column="text")
    assert votes(y) == [["a\nb", "w", "1"], ["c", "w", "1"]]
    assert (y.gold.to_dict(), y.report.left_out, y.texts["c"]) == ({"c": "2"}, {"expired": 1}, "c")


def test_label_studio_json(save):
    def done(by, choice, **flags):
        return {
            "completed_by": by,
            "result": [{"from_name": "mood", "value": {"choices": [choice]}}] * bool(choice),
        } | flags

    tasks = [
        {
            "id": 1,
            "data": {"text": "one"},
            "annotations": [done(3, "x"), done({"email": "a@b.example"}, "y"), done(None, "x")],
        },
        {
            "id": 2,
            "data": {"text": "two"},
            "annotations": [
                done(3, "x", was_cancelled=True),
                done(4, ""),
                done(5, "y", ground_truth=True),
            ],
        },
        {
            "id": 3,
            "data": {"text": "three"},
            "annotations": [],
            "predictions": [done(9, "x")],
            "drafts": [done(9, "x")],
        },
    ]
    y = read_annotations(save(json.dumps(tasks), "export.json"), text_column="text")
    assert votes(y) == [["1", "3", "x"], ["1", "a@b.example", "y"], ["1", "unknown", "x"]]
    assert (y.gold.to_dict(), y.texts.tolist()) == ({"2": "y"}, ["one", "two", "three"])
    assert y.report.left_out["skipped"] == 1


def test_label_studio_projects_are_joined_on_their_data(save):
    def project(name, start, prefix, choices):
        rows = [
            {
                "annotation_id": at,
                "annotator": 1,
                "choice": choice,
                "id": start + at,
                "image": f"/data/upload/{start}/{prefix}-{at}.jpg",
            }
            for at, choice in enumerate(choices)
        ]
        return save(csv(*rows), name)

    y = read_annotations(
        [project("ann.csv", 1, "0a1b2c3d", "xyxx"), project("bob.csv", 2, "deadbeef", "xyyx")]
    )
    assert (list(y.workers), list(y.tasks)) == (
        ["ann", "bob"],
        ["0.jpg", "1.jpg", "2.jpg", "3.jpg"],
    )
    assert y.counts().tolist() == [[2, 0], [0, 2], [1, 1], [2, 0]]


def test_zooniverse(save):
    given = [
        ("ann", "1", "1.10", "x"),
        ("ann", "1", "1.1", ["x"]),
        ("not-logged-in-9", "1", "1.10", [{"choice": "y"}]),
        ("not-logged-in-9", "1", "1.10", None),
        ("bob", "2", "1.1", "z"),
    ]
    rows = [
        {
            "classification_id": at,
            "user_name": user,
            "workflow_id": flow,
            "workflow_version": version,
            "subject_ids": 5,
        }
        | {
            "annotations": json.dumps(
                [{"task": "T0", "value": value}, {"task": "T1", "value": "q"}]
            )
        }
        for at, (user, flow, version, value) in enumerate(given)
    ]
    path = save(csv(*rows))
    with pytest.raises(ValueError, match="'T0', 'T1'. Pick one"):
        read_annotations(path)
    with pytest.raises(ValueError, match="--workflow"):
        read_annotations(path, label_column="T0")
    assert read_annotations(path, label_column="T0", workflow="1").n_repeats == 1
    y = read_annotations(path, label_column="T0", workflow="1@1.10")
    assert votes(y) == [["5", "ann", "x"], ["5", "not-logged-in-9#2", "y"]]
    assert y.report.left_out == {"from another workflow": 2, "empty": 1}


def test_features_and_known_answers(save):
    table = read_features(save("Task;a;b\n007;1,5;TRUE\n7;-2;FALSE\n"))
    assert table.to_dict("index") == {"007": {"a": 1.5, "b": 1}, "7": {"a": -2, "b": 0}}
    assert read_gold(save("id,truth\n1,YES\n2,\n"), ["no", "yes"]).to_dict() == {"1": "yes"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("task,a\n1,2\n2,high\n", "'a' of task '2' holds 'high'"),
        ("task,a,b\n1,2,3\n2,,3\n", "'a' of task '2' is empty"),
        ("task;a\n1;1,234\n", "a decimal or a thousand"),
        ("task,a\n1,2\n1,3\n", "'1' has more than one row"),
        ("task,a,truth\n1,2,1\n", "looks like the answer"),
        ("a,b\n1,2\n", "No task id"),
    ],
)
def test_bad_features_are_named(content, message, save):
    with pytest.raises(ValueError, match=message):
        read_features(save(content))
