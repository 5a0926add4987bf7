import numpy as np
import pandas as pd
import pytest

import triage


def test_a_saved_model_scores_as_it_did(model, trained_workspace, articles):
    loaded = triage.load_model(trained_workspace)
    by_folder = triage.load_model(trained_workspace / "models" / loaded.id)
    assert (loaded.score(articles) == model.score(articles)).all()
    assert (by_folder.score(articles) == model.score(articles)).all()


def test_route_keeps_the_frames_index_and_marks_what_it_cannot_score(model, articles):
    frame = articles.set_axis(range(900, 500, -1))
    frame.loc[899, "text"] = None
    routed = model.route(frame)
    assert routed.index.equals(frame.index)
    assert routed.article_id.tolist() == frame.id.tolist()
    assert routed.loc[899, ["route", "reason"]].tolist() == ["rejected", "no text"]
    assert set(routed.route) == {"confirm_good", "confirm_bad", "pass", "rejected"}


def test_nothing_and_odd_things_can_be_scored(model):
    assert len(model.score([])) == len(model.route(pd.DataFrame({"text": []}))) == 0
    assert np.isnan(model.score(["", None, 7, "half \ud83d"])).tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_an_unknown_table_is_refused_with_the_known_ones(trained_workspace):
    with pytest.raises(triage.InputError, match="scores, confirm_good"):
        triage.read_table("score", trained_workspace)


def test_dropping_a_category_leaves_the_live_model_alone(cli, model, labelled):
    model.with_category("zh", labelled[:200].assign(category=labelled.language)).save("workspace")
    loaded = triage.load_model()
    newer = model.save("workspace")
    with pytest.raises(triage.InputError, match="no category 'hz'"):
        loaded.without_category("hz")
    assert loaded.without_category("ZH").save() == loaded.id
    assert (triage.load_model().id, triage.load_model().categories) == (newer, [])
