"""Hands out the training labels that are most likely to be wrong."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats, Hashes, Ints
from triage.errors import InputError
from triage.features import strings
from triage.ingest import listing
from triage.ingest.sources import Source
from triage.judging import mistakes
from triage.model import examples
from triage.model.head import Head
from triage.project import Project
from triage.review import dealing, export
from triage.review.export import ExportResult
from triage.review.items import Item
from triage.state import snapshot, votes
from triage.state.snapshot import State
from triage.training import fitting, labelled, train
from triage.training.training_set import TrainingSet
from triage.workspace import lookup, models, reviews

USUAL_SIZE = 100
CONFLICTS_SHARE = 0.5  # of a batch at most, for copies that are not among the most doubtful anyway


def _labelled_files(project: Project) -> list[Source]:
    """Those of the newest model, if they are still there."""
    workspace, configured = project.workspace, project.settings.input.labelled
    for model_id in models.ids(workspace)[-1:]:
        with suppress(InputError):
            return labelled.find(
                project, [one.path for one in models.card(workspace, model_id).files]
            )
    if not configured:
        raise InputError("There are no labelled files to check. Set input.labelled in triage.toml.")
    return listing.find(configured, workspace.root)


def _most_doubtful(data: TrainingSet, scores: Floats, skipped: Hashes, size: int) -> Ints:
    """The places of rows of the files, each content once."""
    keys, grades = data.labels.keys, data.labels.grades
    rows = np.flatnonzero(~np.isin(keys, skipped)[: len(keys) - data.from_verdicts])
    rows = rows[np.argsort(-abs(scores - grades)[rows], kind="stable")]
    _, firsts, contents = np.unique(keys[rows], return_index=True, return_inverse=True)
    conflicts = np.unique(contents[grades[rows] != grades[rows[firsts]][contents]])
    leading = np.sort(firsts[conflicts])[: int(np.ceil(CONFLICTS_SHARE * size))]
    others = np.setdiff1d(firsts, leading)[: size - len(leading)]
    return rows[np.union1d(leading, others)]


def _items(state: State, data: TrainingSet, head: Head, scores: Floats, places: Ints) -> list[Item]:
    articles, keys, grades = (
        examples.rows_at(data.articles, places),
        data.labels.keys,
        data.labels.grades,
    )
    why, items = mistakes.against_the_label(head, articles, scores[places], grades[places]), []
    copies = np.flatnonzero(np.isin(keys[: len(keys) - data.from_verdicts], keys[places]))
    for place, row, reasons in zip(places, articles.to_pylist(), why, strict=True):
        given = [
            mistakes.NAMES[one] for one in np.unique(grades[copies[keys[copies] == keys[place]]])
        ]
        note = (
            f"labelled {given[0]}"
            if len(given) == 1
            else f"copies are labelled {' and '.join(given)}"
        )
        row |= dict.fromkeys(("route", "run_id", "model_id")) | {"score": scores[place]}
        item = Item.of_row(lookup.shortened(row, state.scratch), tables.LABEL)
        items.append(replace(item, note=f"{note}; {reasons.words}", highlights=reasons.highlights))
    return items


def check(
    project: Project,
    place: str,
    size: int | None,
    reviewers: Sequence[str] = (),
    *,
    force: bool = False,
) -> ExportResult:
    """It trains afresh, for a score of every row by a fit that never saw it. Labels that have been
    checked, or are out with a reviewer, are passed over."""
    workspace, settings, names = (
        project.workspace,
        project.settings,
        dealing.reviewer_names(reviewers),
    )
    export.check(place)
    found = _labelled_files(project)
    labelled.check_spared(place, found)
    export.finish_interrupted(project)
    with train.prepared(project, found, labelled.by_label(settings)) as (read, data, encoded):
        trained = fitting.calibrated(read, data, encoded, every_fold=True)
        opened = snapshot.opened(workspace, settings.review, articles=False, of_labels=True)
        with workspace.lock(reviews.LOCK), opened as state:
            taken = strings.keys_of_hashes(pa.array(votes.taken(state), pa.string()))
            places = _most_doubtful(data, trained.scores, taken, size or USUAL_SIZE)
            items = _items(state, data, trained.head, trained.scores, places)
            dealt = dealing.deal(items, names, 0, votes.ties(state))
            return export.hand_out(project, state, dealt, place, force=force)
