"""Random votes, written in each layout and read back; and tables that could lie two ways."""

import json

import numpy as np
import pandas as pd
import pytest

from crowdgp import read_annotations

CLASSES = [
    ["cat", "dog", "bird"],
    ["0", "1"],
    ["1", "2", "3", "4", "5"],
    ["très bien", "非", "a, b"],
]


def crowd(seed, n_items=30):
    """Fairly good workers, who each leave out some items."""
    rng = np.random.default_rng(seed)
    classes = np.array(CLASSES[seed % len(CLASSES)])
    workers = ["ann", "bob", "cy", "dee", "eve"][: rng.integers(3, 6)]
    truth = rng.choice(classes, n_items)
    rows = [
        (f"s{item:02}", worker, truth[item] if rng.random() < 0.75 else rng.choice(classes))
        for item in range(n_items)
        for at, worker in enumerate(workers)
        if rng.random() < 0.8 or at == item % len(workers)
    ]
    return pd.DataFrame(rows, columns=["task", "worker", "label"]).astype(str)


def wide(frame):
    return frame.pivot(index="task", columns="worker", values="label")


def lines(records):
    return "\n".join(map(json.dumps, records))


def by_item(frame):
    return {task: rows[["worker", "label"]] for task, rows in frame.groupby("task")}


def keyed(frame):
    return {task: dict(rows.to_numpy().tolist()) for task, rows in by_item(frame).items()}


NAMED = {
    "long.csv": lambda f: f.to_csv(index=False),
    "long with row numbers.tsv": lambda f: f.to_csv(sep="\t"),
    "long.jsonl": lambda f: f.to_json(orient="records", lines=True),
    "long by columns.json": lambda f: f.to_json(),
    "wrapped.json": lambda f: json.dumps({"version": 2, "rows": f.to_dict("records")}),
    "wide.csv": lambda f: wide(f).to_csv(sep=";"),
    "raters.csv": lambda f: wide(f).T.to_csv(),
    "keyed.json": lambda f: json.dumps(keyed(f)),
    "keyed in a cell.jsonl": lambda f: lines({"id": t, "votes": v} for t, v in keyed(f).items()),
    "keyed lists.json": lambda f: json.dumps(
        {t: r.to_dict("records") for t, r in by_item(f).items()}
    ),
    "nested.jsonl": lambda f: lines(
        {"id": t, "label": "?", "annotations": r.to_dict("records")} for t, r in by_item(f).items()
    ),
    "a list for each worker.jsonl": lambda f: lines(
        {"annotator": w, "answers": r[["task", "label"]].to_dict("records")}
        for w, r in f.groupby("worker")
    ),
    "parallel.csv": lambda f: f.groupby("task").agg(list).add_suffix("s").to_csv(),
    "object of objects.jsonl": lambda f: lines(
        {"id": t, "judges": {w: {"verdict": c, "reason": "so"} for w, c in v.items()}}
        for t, v in keyed(f).items()
    ),
    "object of lists.jsonl": lambda f: lines(
        {"id": t, "annotators": r.to_dict("list")} for t, r in by_item(f).items()
    ),
}
ANONYMOUS = {
    "counts": (lambda f: pd.crosstab(f["task"], f["label"]), {"layout": "counts"}),
    "counts with margins": (
        lambda f: pd.crosstab(f["task"], f["label"], margins=True).rename(
            columns={"All": "raters"}
        ),
        {"layout": "counts"},
    ),
    "long counts": (lambda f: f[["task", "label"]].value_counts(), {"layout": "counts"}),
    "lists": (lambda f: f.groupby("task")["label"].agg(list), {"columns": "label"}),
    "long": (lambda f: f.set_index("task")["label"], {}),
    "slots": (
        lambda f: wide(f.assign(worker=f.groupby("task").cumcount())).add_prefix("label_"),
        {},
    ),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", NAMED)
def test_named_votes_are_read_back(name, seed, save, votes):
    frame = crowd(seed)
    y = read_annotations(save(NAMED[name](frame), name))
    assert votes(y) == sorted(frame.to_numpy().tolist())
    assert not y.anonymous


@pytest.mark.parametrize("seed", range(4))
def test_frames_and_personal_files_are_read_back(seed, save, votes):
    frame = crowd(seed)
    personal = [
        save(rows.drop(columns="worker").to_csv(index=False), f"{worker}.csv")
        for worker, rows in frame.groupby("worker")
    ]
    for source in (frame, wide(frame), wide(frame).rename_axis(None), personal):
        assert votes(read_annotations(source)) == sorted(frame.to_numpy().tolist())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ANONYMOUS)
def test_anonymous_votes_are_read_back(name, seed, save, votes):
    frame, (write, options) = crowd(seed), ANONYMOUS[name]
    y = read_annotations(save(write(frame).to_csv()), **options)
    assert sorted([t, c] for t, _, c in votes(y)) == sorted(
        frame[["task", "label"]].to_numpy().tolist()
    )
    assert y.anonymous and y.n_repeats == 0


@pytest.mark.parametrize("seed", range(4))
def test_counts_with_unequal_totals_are_not_taken_for_annotators(seed, likeliest):
    frame = crowd(seed)
    y = likeliest(pd.crosstab(frame["task"], frame["label"]))
    assert y.n_votes == len(frame)


def test_a_slot_does_not_favour_a_class():
    table = pd.DataFrame({"id": range(400), "cat": 1, "dog": 1})
    assert read_annotations(table, layout="counts").worker_counts().min() > 160


@pytest.mark.parametrize(
    "derive",
    [
        lambda table: table.mode(axis=1)[0],
        lambda table: table.sum(axis=1),
        lambda table: table.nunique(axis=1) == 1,
    ],
)
def test_a_derived_column_is_no_annotator(derive, likeliest):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(40, 3)), columns=[*"abc"])
    y = likeliest(table.assign(outcome=derive(table)))
    assert list(y.workers) == [*"abc"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("id,ann,bob,batch\n1,1,2,1\n2,2,2,2\n", ["1", "ann", "1"]),
        ("id,left,right,j1,j2,j3\n1,A,B,x,y,x\n2,B,A,y,y,x\n", ["1", "j1", "x"]),
        ("id,system,a,b\n1,S,x,y\n1,T,y,y\n2,S,x,x\n2,T,y,x\n", ["1 | S", "a", "x"]),
        ("pic,who,what\n1,a,x\n1,b,x\n1,c,x\n2,a,y\n3,a,y\n4,c,y\n", ["1", "a", "x"]),
        ("id,who,what\n1,a,x\n2,b,y\n3,c,x\n", ["1", "a", "x"]),
        ("task,who,label\n1,a,x\n", ["1", "a", "x"]),
        ("task,rater,mood,seconds\n1,a,x,3\n1,b,y,4\n2,a,x,3\n", ["1", "a", "x"]),
        ("task,worker,label,answer\n1,a,x,y\n", ["1", "a", "x"]),
        ("id,text,worker,label\n1,hi,a,x\n2,hi,b,y\n", ["hi", "a", "x"]),
        ("id,yes,no\n1,3,0\n2,1,4\n", ["1", "vote 1"]),
        ("id,cat,dog\n1,x,\n2,,x\n3,x,\n", ["1", "vote 1", "cat"]),
        (",u1,u2\nCoder A,1,2\nCoder B,1,2\n", ["u1", "Coder A", "1"]),
        ("expert,c1,c2\nann,x,y\nbob,x,y\ncy,y,y\n", ["c1", "ann", "x"]),
        ("i1,ann,bird\ni2,bob,dog\ni2,cy,dog\n", ["i1", "ann", "bird"]),
        ("task,worker,label\n1,a,\"('x', 'y')\"\n", ["1", "a", "x"]),
        ("id,user,ann1,ann2\n1,joe,x,y\n2,sue,y,y\n", ["1", "ann1", "x"]),
        ('id,labels\n1,"a,b,a"\n2,"b,b"\n', ["1", "vote 1", "a"]),
        ("task,worker,label\n1,a,x|y\n2,a,y|z\n", ["1", "a", "x"]),
        (
            "Timestamp,Who?,Which clip?,What is it?\n9:00,a,c,x\n9:05,b,c,y\n9:07,b,d,y\n",
            ["c", "a", "x"],
        ),
        ("1,a,x\n1,b,y\n2,a,x\n", ["1", "a", "x"]),
        ("ResponseId,Q1,Q2,Q3\nR_a,31,x,y\nR_b,45,y,y\n", ["Q2", "R_a", "x"]),
        ("task,label,count\n1,x,2\n1,y,1\n", ["1", "vote 1"]),
        ("Id,Start time,Is 1 ok?,Is 2 ok?\n1,9:00,x,y\n2,9:10,y,y\n", ["Is 1 ok?", "1", "x"]),
        ("Timestamp,fox,owl\n9:00,x,y\n9:10,y,y\n", ["fox", "1", "x"]),
        ("rater,Where?,q1,q2\na,UK,x,y\nb,US,y,y\n", ["q1", "a", "x"]),
        ("task,worker,label,gold\n1,a,x,X1\n1,b,y,X1\n", ["1", "a", "x"]),
        ("task,worker,label,gold\n1,a,x,TRUE\n2,b,y,FALSE\n", ["1", "a", "x"]),
    ],
)
def test_the_likeliest_reading_of_a_small_table(text, first, save, likeliest, votes):
    assert votes(likeliest(save(text)))[0][: len(first)] == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("task,worker,label\n" + "".join(f"{n},a,note {n}\n" for n in range(30)), "free text"),
        ("id,cat,dog\n1,0.2,0.8\n2,0.6,0.4\n", "add up to 1"),
    ],
)
def test_what_is_no_class_is_named(text, cause, save):
    with pytest.raises(ValueError, match=cause):
        read_annotations(save(text))


@pytest.mark.parametrize("header", [",Poem 1,Poem 2,Poem 3", "name,fig,lime,plum"])
def test_a_grid_too_small_to_tell_is_offered_both_ways(header, save, follow):
    readings = follow(save(f"{header}\nann,x,y,x\nbob,x,y,y\n"), "several ways")
    assert {len(y.workers) for y in readings[:2]} == {2, 3}


def test_columns_that_are_no_votes_are_passed_over(save):
    text = "id,text,ann,ann_notes,bob,Final label,truth\n1,hi,x,hard,y,x,x\n2,ho,y,,y,y,y\n"
    y = read_annotations(save(text))
    assert (list(y.workers), y.texts.tolist()) == (["ann", "bob"], ["hi", "ho"])
    assert read_annotations(save(text), gold_column="truth").gold.tolist() == ["x", "y"]


def test_an_object_keyed_by_worker_is_not_transposed(save, likeliest, votes):
    frame = crowd(0)
    path = save(
        json.dumps(keyed(frame.rename(columns={"task": "worker", "worker": "task"}))), "a.json"
    )
    assert votes(likeliest(path)) == sorted(frame.to_numpy().tolist())


@pytest.mark.parametrize(
    ("ann", "bob", "cause"),
    [
        ("id,text,label\n1,hi,x\n2,ho,y\n", "id,text,label\n1,ho,y\n2,hi,x\n", "another text"),
        ("id,mood,topic\n1,x,a\n2,y,b\n", "id,mood,topic\n1,x,b\n2,y,b\n", "several ways"),
    ],
)
def test_personal_files_that_are_not_plainly_joined(ann, bob, cause, save, follow):
    readings = follow([save(ann, "ann.csv"), save(bob, "bob.csv")], cause)
    assert [[2, 0], [0, 2]] in [y.counts().tolist() for y in readings[:2]]


def test_a_frame_loses_its_totals_as_a_file_does():
    table = pd.DataFrame({"id": ["a", "b", "Total"], "ann": [1, 0, 1], "bob": [1, 1, 2]})
    assert list(read_annotations(table).tasks) == ["a", "b"]


def test_counts_without_ids(save, likeliest):
    y = likeliest(save("cat,dog\n13,0\n10,2\n"), layout="counts")
    assert y.counts().tolist() == [[13, 0], [10, 2]]


def test_rules_that_each_name_one_class_are_annotators(save):
    assert read_annotations(save("id,a,b,c\n1,ham,ham,\n2,,,spam\n3,ham,,spam\n")).n_votes == 5
    text = "id,ham_a,ham_b,spam_a,spam_b\n1,ham,ham,,spam\n2,,,spam,\n"
    assert read_annotations(save(text)).n_votes == 4


def test_a_real_repeat_is_not_a_second_item(save):
    rows = [f"{task},{worker},x,{at}" for task in "123" for worker in "ab" for at in "12"]
    assert read_annotations(save("\n".join(["task,worker,label,round", *rows]))).n_repeats == 6


def test_order_and_groups(save, follow):
    path = save("id,system,judge,label\n1,A,j,High\n1,A,k,unsure\n1,B,j,low\n1,B,k,low\n")
    y = read_annotations(
        path, task_column=["id", "system"], by="system", order=["low", "unsure", "mid", "high"]
    )
    assert (y.classes.tolist(), y.ordered, y.n_votes) == (["low", "unsure", "mid", "high"], True, 4)
    assert y.groups.to_dict() == {"1 | A": "A", "1 | B": "B"}
    assert len(follow(path, "different values of 'system'", task_column="id", by="system")[0]) == 2
    assert follow(path, "'High' are not in", task_column="id", order=["low", "mid"])[0].n_votes == 2


@pytest.mark.parametrize("layout", ["wide", "raters"])
def test_ten_thousand_columns(layout, save):
    header = ",".join(["id", *(f"c{at}" for at in range(10_000))])
    path = save("\n".join([header, "a" + ",x,y" * 5000, "b" + ",y" * 10_000]))
    assert read_annotations(path, layout=layout).n_votes == 20_000


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("zero", ["0", ""])
def test_counts_whose_totals_vary_widely_are_not_taken_for_annotators(seed, zero, likeliest):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(rng.geometric(0.05, 60), rng.dirichlet([0.5] * 3, 60))
    table = pd.DataFrame(counts, columns=["oak", "elm", "ash"]).astype(str).replace("0", zero)
    assert likeliest(table).n_votes == counts.sum()


def test_counts_without_a_zero_are_not_taken_for_annotators(likeliest):
    table = pd.DataFrame({"low": range(3, 18), "high": [*range(17, 3, -1), 2]})
    assert likeliest(table).n_votes == 299


def test_classes_that_are_mostly_zero_are_not_taken_for_counts():
    table = pd.DataFrame(0, pd.RangeIndex(36, name="task"), ["ann", "bob", "cy"])
    table.iloc[3, 0] = table.iloc[9, 1] = table.iloc[20, 2] = 2
    assert read_annotations(table).n_votes == 108


def test_ratings_that_are_mostly_low_are_not_taken_for_counts():
    rng = np.random.default_rng(0)
    ratings = rng.geometric(0.4, (60, 1)) + rng.integers(-1, 2, (60, 3))
    assert read_annotations(pd.DataFrame(ratings, columns=["ann", "bob", "cy"])).n_votes == 180


@pytest.mark.parametrize(
    ("header", "question"),
    [
        ("ann_tone,ann_style,bob_tone,bob_style", ["ann", "bob"]),
        ("Tone R1,Tone R2,Style R1,Style R2", ["R1", "R2"]),
        ("Coder 1 tone,Coder 1 fit,Coder 2 tone,Coder 2 fit", ["Coder 1", "Coder 2"]),
    ],
)
def test_two_questions_are_not_pooled(header, question, save, follow):
    readings = follow(save(f"id,{header}\n1,x,y,x,y\n2,y,x,y,y\n"), "several ways|2 questions")
    assert (list(readings[0].workers), readings[0].n_votes) == (question, 4)


@pytest.mark.parametrize(
    ("column", "no", "yes"), [("Status", "REJECTED", "done"), ("is_rejected", "TRUE", "FALSE")]
)
def test_rejected_rows_are_no_votes(column, no, yes, save):
    answers = [
        {"worker": "a", "label": "x", column: yes},
        {"worker": "b", "label": "y", column: no},
    ]
    table = pd.DataFrame(answers).assign(task=1)
    personal = [
        save(rows.drop(columns="worker").to_csv(index=False), f"{worker}.csv")
        for worker, rows in table.groupby("worker")
    ]
    for source in (table, personal, save(lines([{"id": 1, "votes": answers}]), "a.jsonl")):
        y = read_annotations(source)
        assert (list(y.workers), y.report.left_out) == (["a"], {"rejected": 1})


def test_an_items_own_status_rejects_no_vote(save):
    text = "task,worker,label,status\n1,a,x,rejected\n1,b,y,rejected\n2,a,y,accepted\n"
    assert read_annotations(save(text)).n_votes == 3


def test_a_column_that_neither_is_named_nor_filled_like_votes_is_passed_over(save):
    y = read_annotations(save("id,ann,bob,split,SD,correct\n1,1,2,test,0.7,0\n2,2,2,train,0,1\n"))
    assert list(y.workers) == ["ann", "bob"]
    assert "not read as votes: 'split', 'SD', 'correct'" in str(y.report)


def test_ids_in_keyed_lists_could_be_items_or_workers(save, follow, votes):
    lists = {key: [{"id": 1, "label": "x"}, {"id": 2, "label": "y"}] for key in "ab"}
    readings = follow(save(json.dumps(lists), "a.json"), "several ways")
    assert sorted(votes(y)[0] for y in readings[:2]) == [["1", "a", "x"], ["a", "1", "x"]]


def test_an_answers_own_id_is_no_item(save):
    lists = {"a": [{"id": 1, "label": "x"}, {"id": 2, "label": "y"}], "b": [], "c": []}
    y = read_annotations(save(lines({"id": k, "votes": v} for k, v in lists.items()), "a.jsonl"))
    assert (y.counts()[0].tolist(), y.anonymous) == ([1, 1], True)


def test_joined_lists_beside_their_summaries(save):
    item = {"annotators": "a,b", "annotations": "0,1", "soft_label": {"0": 0.5, "1": 0.5}}
    assert read_annotations(save(json.dumps({"1": item, "2": item}), "a.json")).n_votes == 4
