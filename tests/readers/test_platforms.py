"""Invented exports, in each platform's own shape."""

import json

import pandas as pd
import pytest

from crowdgp import read_annotations


def csv(*rows):
    return pd.DataFrame(rows).to_csv(index=False)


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
def test_mechanical_turk(answer, save, votes):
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


def test_toloka(save, votes):
    header = "INPUT:text\tOUTPUT:r\tGOLDEN:r\tASSIGNMENT:assignment_id"
    header += "\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
    rows = '"a\nb"\t1\t\tp\tw\tAPPROVED\nc\t1\t2\tp\tw\tSUBMITTED\nc\t\t2\tq\tv\tEXPIRED\n'
    y = read_annotations(save(header + rows, "votes.tsv"), text_column="text")
    assert votes(y) == [["a\nb", "w", "1"], ["c", "w", "1"]]
    assert (y.gold.to_dict(), y.report.left_out, y.texts["c"]) == ({"c": "2"}, {"expired": 1}, "c")


def test_label_studio_json(save, votes):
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


def test_zooniverse(save, votes):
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
    with pytest.raises(ValueError, match="`workflow='1'` `question='T0'` gives 3 votes"):
        read_annotations(path)
    with pytest.raises(ValueError, match="`workflow='1'` gives .*\n  `workflow='2'` gives"):
        read_annotations(path, label_column="T0")
    assert read_annotations(path, label_column="T0", workflow="1").n_repeats == 1
    y = read_annotations(path, label_column="T0", workflow="1@1.10")
    assert votes(y) == [["5", "ann", "x"], ["5", "not-logged-in-9#5", "y"]]
    assert y.report.left_out == {"from another workflow": 2, "empty": 1}


def test_label_studio_pairs_and_reviews(save, votes):
    def done(by, side, accepted):
        result = [{"from_name": "best", "value": {"selected": side}}]
        return {"completed_by": by, "result": result, "reviews": [{"accepted": accepted}]}

    tasks = [
        {
            "id": 1,
            "data": {"a": "x"},
            "annotations": [done(1, "left", True), done(2, "right", False)],
        }
    ]
    y = read_annotations(save(json.dumps(tasks), "export.json"))
    assert (votes(y), y.report.left_out) == ([["1", "1", "left"]], {"rejected": 1})


def test_toloka_verdicts(save):
    header = "INPUT:pic\tOUTPUT:r\tASSIGNMENT:worker_id\tACCEPT:verdict\n"
    y = read_annotations(save(header + "p\tx\ta\t+\np\ty\tb\t-\np\ty\tc\t\n"))
    assert (list(y.workers), y.report.left_out) == (["a", "c"], {"rejected": 1})


def test_appen_tells_its_question_from_hidden_fields_and_data(save, votes):
    header = (
        "_unit_id,_tainted,_worker_id,hidden,frame,seen,text,hidden_gold,frame_gold,seen_gold\n"
    )
    y = read_annotations(
        save(header + '1,false,7,,f1,yes,hi,,,"yes\nno"\n1,false,8,,f1,no,hi,,,"yes\nno"\n')
    )
    assert (votes(y), len(y.gold)) == ([["1", "7", "yes"], ["1", "8", "no"]], 0)
    with pytest.raises(ValueError, match="aggregated report"):
        read_annotations(save("_unit_id,_trusted_judgments,seen,seen:confidence\n1,3,yes,0.7\n"))


@pytest.mark.parametrize("with_import_ids", [True, False])
def test_qualtrics(with_import_ids, save, votes):
    names = ["Status", "Finished", "ResponseId", "Q1", "Q2", "Q2_4_TEXT"]
    ids = [
        json.dumps({"ImportId": n})
        for n in ["status", "finished", "_recordId", "QID1", "QID2", "QID2_4_TEXT"]
    ]
    rows = [["Type", "Finished", "Response ID", "Which?", "Which?", "Other"], ids][
        : 1 + with_import_ids
    ]
    rows += [
        ["Survey Preview", "True", "R_a", "x", "x", ""],
        ["IP Address", "False", "R_b", "x", "y", "hm"],
    ]
    y = read_annotations(save(pd.DataFrame(rows, columns=names).to_csv(index=False)))
    assert (votes(y), y.report.left_out) == (
        [["Q1", "R_b", "x"], ["Q2", "R_b", "y"]],
        {"survey preview": 2},
    )


def test_a_google_quiz_whose_questions_read_alike(save, votes):
    header = "Timestamp,Username,Total score,Which?,Which? [Score],Which? [Feedback],"
    header += "Which?,Which? [Score],Comments\n"
    y = read_annotations(save(header + "9:00,a@b.example,1 / 2,x,1 / 1,,y,0 / 1,fun\n"))
    assert votes(y) == [["Which?", "a@b.example", "x"], ["Which? (2)", "a@b.example", "y"]]


def test_argilla_nested_and_with_drafts(save, votes):
    responses = {"mood": [{"value": "x", "user_id": "u"}, {"value": "y", "user_id": "v"}]}
    records = [
        {"id": "r", "fields": {"text": "hi"}, "responses": responses},
        {"id": "s", "fields": {"text": "ho"}, "responses": {}},
    ]
    y = read_annotations(save(json.dumps(records), "records.json"))
    assert (votes(y), y.texts.tolist()) == ([["r", "u", "x"], ["r", "v", "y"]], ["hi", "ho"])
    flat = {"id": "r", "q.responses": [1, 2], "q.responses.users": ["u", "v"]}
    y = read_annotations(save(csv(flat | {"q.responses.status": ["submitted", "draft"]})))
    assert (votes(y), y.report.left_out) == ([["r", "u", "1"]], {"draft": 1})


def test_prodigy_keeps_suggestions_for_one_input_apart(save):
    rows = [
        {"_input_hash": 5, "label": name, "answer": "accept", "_session_id": "a"} for name in "AB"
    ]
    assert list(read_annotations(save(json.dumps(rows), "db.json")).tasks) == ["5 | A", "5 | B"]


def test_doccano_projects_that_number_apart_and_spans(save):
    def export(name, start, label):
        rows = [
            {"id": start + at, "text": text, "label": label} for at, text in enumerate(["hi", "ho"])
        ]
        return save("\n".join(map(json.dumps, rows)), name)

    y = read_annotations([export("ann.jsonl", 1, ["x"]), export("bob.jsonl", 2, ["y"])])
    assert y.counts().tolist() == [[1, 1], [1, 1]]
    with pytest.raises(ValueError, match="regions"):
        read_annotations([export(name, 1, [[0, 2, "PER"]]) for name in ("a.jsonl", "b.jsonl")])
