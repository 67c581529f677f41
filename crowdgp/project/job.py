"""The practitioner's job, shared by the command line and notebooks/your-own-data.ipynb."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from crowdgp.baselines.voting import VoteAggregator
from crowdgp.kinds.questions import EachQuestion
from crowdgp.kinds.ranking import CrowdRanking
from crowdgp.kinds.scores import CrowdScores
from crowdgp.persistence import save_model
from crowdgp.project.audit_sheet import AUDIT, audit_sheet
from crowdgp.project.findings import classes, questions, ranking, scores
from crowdgp.project.findings.fit import Fit
from crowdgp.project.folder import FIT_FILES, MODEL, REPORT, Writer, write_files
from crowdgp.project.inputs import refuse_unused
from crowdgp.project.models import MODELS
from crowdgp.project.project import Project
from crowdgp.project.report import Section, render_report
from crowdgp.project.sheets import save_csv
from crowdgp.project.wording import counted
from crowdgp.readers import read_features
from crowdgp.votes.comparisons import Comparisons

KINDS = {EachQuestion: questions, CrowdScores: scores, CrowdRanking: ranking}


@dataclass(frozen=True)
class Result:
    project: Project
    model: Any
    predictor: Any  # the model, behind its text pipeline if it has one
    sections: list[Section]
    notes: list[str]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the name of their file."""
        return {name: table for section in self.sections for name, table in section.tables.items()}


def kind_of(model: Any) -> Any:
    """The module of `findings` that speaks of this model."""
    return KINDS.get(type(model), classes)


def choose_model(project: Project, name: str | None = None) -> Any:
    """The model for this kind of answer. For classes it is one of `MODELS`."""
    if isinstance(project.y, Comparisons):
        refuse_unused("comparisons", model=name)
        return CrowdRanking()
    if project.has_scores:
        refuse_unused("scores", model=name)
        return CrowdScores()
    name = name or "crowdgp"
    if name not in MODELS:
        raise ValueError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    model = resolve_name(MODELS[name])()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    if project.features is None and name != "crowdgp" and not isinstance(model, VoteAggregator):
        raise ValueError(f"{name} needs features. Give `features=` or `text_column=`.")
    return EachQuestion(model) if project.has_several else model


def fit_project(
    project: Project,
    model: Any,
    out: Path | None = None,
    embed: str | None = None,
    questions: int | None = None,
    max_per_worker: int | None = None,
    say: Callable[[str], None] = print,
) -> Result:
    """Fit a model, and work out the findings. `out` may hold an audit.csv that is in use."""
    each = model.estimator if project.has_several else model
    X, words = project.features, None
    is_text = X is not None and not pd.api.types.is_numeric_dtype(X.iloc[:, 0])
    if embed and not is_text:
        raise ValueError("`embed=` needs text. Name its column with `text_column=`.")
    if project.has_scores:
        refuse_unused("scores", questions=questions, max_per_worker=max_per_worker)
    if not project.votes:
        refuse_unused("comparisons", max_per_worker=max_per_worker)
    if X is not None and isinstance(each, VoteAggregator):
        say(f"{type(each).__name__} uses the votes alone, and not the features.")
        X = None
    elif X is not None and is_text:
        from crowdgp.text import TextFeatures  # slow to import

        words = TextFeatures(X.columns[0], embed)
        X = words.fit_transform(X)

    say(f"Fitting {type(each).__name__}...")
    gold = {name: y.gold for name, y in project.votes.items()}
    if not has_fit_parameter(each, "gold"):
        model.fit(X, project.y)
    elif project.has_several:
        model.fit(X, project.y, gold=gold, audit=project.audits)
    else:
        (name,) = project.votes
        model.fit(X, project.y, gold=gold[name], audit=project.audits[name])

    sheet = audit_sheet(project, out)
    kind = kind_of(model)
    sections = kind.sections(Fit(project, model, sheet, questions, max_per_worker))
    notes = model.results().notes if kind is classes else model.notes_
    predictor = Pipeline([("text", words), ("model", model)]) if words else model
    return Result(project, model, predictor, sections, notes)


def write_outputs(result: Result, out: str | Path, notice: str = "") -> list[str]:
    """Write the tables, the report and the model. Returns an account of what was written."""
    page = render_report(
        headline=_headline(result),
        notice=notice,
        sections=result.sections,
        notes=result.notes,
        account=result.project.account,
    )
    writers: dict[str, Writer] = {
        REPORT: lambda path: path.write_text(page, encoding="utf-8"),
        MODEL: partial(save_model, result.predictor),
        **{name: partial(save_csv, table) for name, table in result.tables.items()},
    }
    # An audit.csv that this run does not write is in use, and may hold answers from earlier ones.
    outdated = [name for name in FIT_FILES if name not in (*writers, AUDIT)]
    return [*write_files(Path(out), writers, outdated), f"Wrote {', '.join(writers)} to {out}"]


def _headline(result: Result) -> str:
    y, votes = result.project.y, list(result.project.votes.values())
    if isinstance(y, Comparisons):
        subject = f"{counted(len(y), 'comparison')} of {counted(len(y.items), 'item')}"
        is_anonymous = y.anonymous
    else:
        n_votes = sum(one.n_votes for one in votes)
        subject = f"{counted(n_votes, 'vote')} on {counted(len(y.tasks), 'item')}"
        is_anonymous = votes[0].anonymous
    voters = "anonymous workers" if is_anonymous else counted(len(y.workers), "worker")
    return f"{subject} by {voters}, fitted with {type(result.model).__name__}."


def predict_file(predictor: Any, features: str | Path, **options: Any) -> pd.DataFrame:
    """The answers for new items, from a table with the columns that the model was fitted on."""
    is_pipeline = isinstance(predictor, Pipeline)
    model = predictor[-1] if is_pipeline else predictor
    each = next(iter(model.models_.values())) if isinstance(model, EachQuestion) else model
    if not hasattr(each, "n_features_in_") or isinstance(each, VoteAggregator):
        raise ValueError(
            "This model learnt from votes alone, so it cannot label new items. For classes or "
            "scores, fit the default model with `features=` or `text_column=`."
        )
    names = list(getattr(predictor if is_pipeline else each, "feature_names_in_", [])) or None
    if is_pipeline and predictor.steps[0][0] == "text" and names:
        table = read_features(features, text_column=names[0], **options)
    else:
        table = read_features(features, columns=names, **options)
    X = table if names else table.to_numpy()
    if is_pipeline and len(predictor) > 1:
        X = predictor[:-1].transform(X)
    answers = kind_of(model).predictions(model, X)
    return answers.set_axis(table.index.rename("task")).reset_index()
