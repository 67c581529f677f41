"""The findings on comparisons of pairs."""

from crowdgp.kinds.ranking import CrowdRanking
from crowdgp.project.findings import shared
from crowdgp.project.findings.fit import Fit
from crowdgp.project.report import Section, chart, grid
from crowdgp.project.wording import NAMED, counted, listed, percent, quoted

FILES = ("ranking.csv", "annotators.csv", "next-pairs.csv")
N_PAIRS = 20


def sections(fit: Fit) -> list[Section]:
    return [
        _ranking_section(fit.model),
        _position_section(fit.model),
        shared.workers_section(fit.model.annotators_, "reliability"),
        _next_step(fit),
    ]


def _ranking_section(model: CrowdRanking) -> Section:
    table = model.ranking_.reset_index()
    best, *others = table["item"][:NAMED].map(quoted)
    sentence = f"{best} comes first, followed by {listed(others)}."
    n_contenders = (table["rank_low"] == 1).sum()
    if n_contenders == 1:
        sentence += " Its lead is real."
    else:
        sentence += f" First place is open: any of {n_contenders:,} items could hold it."
    if model.n_components_ > 1:
        sentence = (
            f"The items form {model.n_components_:,} groups that no comparison connects, so only "
            "the order within a group is known."
        )
    notes = [
        f"rank {row.rank} ({row.rank_low} to {row.rank_high}); "
        + counted(row.n_comparisons, "comparison")
        + (f"; group {row.component}" if model.n_components_ > 1 else "")
        for row in table.itertuples()
    ]
    drawn = chart("ranking", table.assign(note=notes), "item", "score")
    return Section("Ranking", sentence, {"ranking.csv": table}, [drawn])


def _position_section(model: CrowdRanking) -> Section:
    sentence = (
        f"Of two equal items, the one shown first wins {percent(model.first_share_)} of the time. "
        "The ranking allows for any such preference."
    )
    judges = model.annotators_.reset_index()
    if judges.empty:
        return Section("Position", sentence)
    judges = judges.sort_values("side_bias", key=abs, ascending=False, kind="stable")
    judges = judges.assign(flag="", note=[counted(n, "vote") for n in judges["n_labels"]])
    drawn = chart("position", judges, "worker", "first_share", percent, [0, 1])
    return Section("Position", sentence, {}, [drawn])


def _next_step(fit: Fit) -> Section:
    pairs = fit.model.next_pairs(fit.n_questions or N_PAIRS)
    first = pairs.iloc[0]
    sentence = (
        f"Ask for more verdicts on the {counted(len(pairs), 'pair')} in next-pairs.csv. The most "
        f"useful is {quoted(first['left'])} against {quoted(first['right'])}."
    )
    shown = grid("pairs", pairs[["left", "right"]].set_axis(["Item", "Against"], axis=1))
    tables = {"next-pairs.csv": pairs.assign(worker="", winner="")}
    return Section("Next step", sentence, tables, [shown])
