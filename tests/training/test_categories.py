import pandas as pd

import triage
from tests.conftest import sample

TOPICS = {"power": "solar power|太阳能", "food": "school meals|学校午餐|wheat|小麦"}


def with_topics(frame):
    found = pd.DataFrame({name: frame.text.str.contains(words) for name, words in TOPICS.items()})
    return frame.assign(
        category=[" News ; ".join(["", *row.index[row]]).title() for _, row in found.iterrows()]
    )


def test_categories_come_and_go_without_moving_any_other_score(cli, labelled):
    with_topics(labelled).to_csv("topics.csv")
    articles = with_topics(sample(500, 3))
    before = cli.table("scores", cli.score(articles))
    cli("category", "add", "power", "topics.csv")
    one = cli.table("scores", cli.score(articles))
    cli("category", "add", "food", "topics.csv", "--threshold", 0.5)
    two = cli.table("scores", cli.score(articles))
    assert before.score.equals(two.score)
    assert before.category.isna().all()
    assert [s["power"] for s in one.category_scores] == [s["power"] for s in two.category_scores]
    truth = articles.category.str.extract("(Power|Food)")[0].str.lower()
    assert (two.category.fillna("") == truth.fillna("")).mean() > 0.97

    cli("review", "export", "b.parquet", "--category", "food")
    assert set(pd.read_parquet("b.parquet").category) == {"food"}
    cli("train", "topics.csv", "--set", "training.resampling=none", "--set", "training.solver=adam")
    cli("category", "remove", "FOOD")
    assert [found["name"] for found in cli("category", "list")["categories"]] == ["power"]
    assert cli.table("scores", cli.score(articles)).category_scores.equals(one.category_scores)
    assert "there are: 'power'" in cli.refusal("category", "remove", "food")
    assert "0 in 'sport'" in cli.refusal("category", "add", "sport", "topics.csv")


def test_categories_through_the_api(model, labelled, tmp_path):
    model.with_category("power", with_topics(labelled)).save(tmp_path)
    loaded = triage.load_model(tmp_path)
    frame = pd.DataFrame(
        {"text": ["There was a meeting about solar power.", "周二开了一个关于城市预算的会。"]}
    )
    assert loaded.route(frame).category.fillna("none").tolist() == ["power", "none"]
    assert (loaded.categories, loaded.without_category("power").categories) == (["power"], [])
    assert model.categories == []
    loaded.without_category("Power").save(tmp_path)
    assert triage.load_model(tmp_path).categories == []
