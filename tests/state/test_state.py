"""The state module against the rules written out plainly, over random histories."""

import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.desk import Desk
from tests.site import Site
from tests.state.plain import Rules, Said, abnormal
from triage.review import verdicts
from triage.state import census, index, queues, repeats, snapshot
from triage.workspace import sightings

VERDICTS = ["good", "good", "bad", "bad", "ordinary"]


def seeds(quick, thorough):
    return [pytest.param(n, marks=[pytest.mark.slow] * (n >= quick)) for n in range(thorough)]


def some_rows(rng, rules, step, dated=False):
    """The first is the file's own, since a file that just repeats another is a copy of it."""
    texts = [*rules.routes, ""]
    rows = [(f"own {step}", rng.choice(texts), 0)]
    for _ in range(rng.randint(1, 5)):
        rows.append((rng.choice("abcdef"), rng.choice(texts), rng.randint(1, 6 + step) * dated))
    return rows


@pytest.fixture(autouse=True)
def tiny_caches(monkeypatch):
    """So that these few rows go through the index, beside some that are too few even now."""
    for module, limits in (
        (index, {"LEAST_ROWS": 3, "SEGMENT_ROWS": 4, "ROWS_AT_ONCE": 2}),
        (repeats, {"KEYS_AT_ONCE": 30, "ROWS_AT_ONCE": 20}),
        (queues, {"FIRST_PAGE": 1, "CACHED_ROWS": 1}),
    ):
        for name, value in limits.items():
            monkeypatch.setattr(module, name, value)


def check_the_census(desk):
    """The caches, as they have grown, count what the rules give on all the runs' own files."""
    with snapshot.opened(desk.project.workspace, desk.project.settings.review) as state:
        counted = census.Census(state)
        rows = state.rows(
            f"""SELECT queue, status, count(*),
                count(DISTINCT content_hash) * (status != 'expired')::INT,
            min(run_of(first))
            FROM {state.articles()} WHERE status IN {census.OPEN} GROUP BY 1, 2"""
        )
        expected = {row[:2]: row[2:] for row in (tuple(one.values()) for one in rows)}
        assert {key: one for key, one in counted.standings().items() if one.articles} == expected
        passed = f"route = 'pass' AND run_of(sequence) > {state.point.expired}"
        assert counted.passed() == len(
            state.rows(f"SELECT DISTINCT content_hash FROM sightings WHERE {passed}")
        )


def rules_for(texts):
    return Rules({text: route for route, some in texts.items() for text in some[:3]})


@pytest.mark.parametrize("seed", seeds(1, 8))
def test_the_state_follows_the_rules(cli, texts, seed, monkeypatch):
    monkeypatch.setattr(sightings, "BLOCK_RUNS", 3)
    rng, dated, rules = random.Random(seed), seed % 2, rules_for(texts)
    desk = Desk("review.audit_share=0", *["input.updated=updated"] * dated)
    handed, before = [], {}
    for step in range(26):
        action = rng.choice("ssseevvvow") if step else "s"
        since = desk.now
        if action == "s":
            rows = some_rows(rng, rules, step, dated)
            desk.score(pd.DataFrame(rows, columns=["id", "text", "updated"]))
            rules.see(rows, desk.now)
        elif action == "e":
            expected, batch = rules.waiting(desk.now), desk.export()
            read = [rules.text(article) for article in batch.article_id]
            assert sorted(read) == sorted(expected)
            for (_, item), text in zip(batch.iterrows(), read, strict=True):
                assert item.queue == rules.queue(item.article_id, desk.now)
                assert item.text == text or item.text.startswith("[The workspace does not hold")
                rules.out[item.review_id] = (text, desk.now)
                handed.append((item, text, rules.run))
        elif action == "v" and handed:
            for item, text, run in rng.sample(handed[-5:], min(2, len(handed))):
                verdict, reviewer = rng.choice(VERDICTS), rng.choice("xyz")
                if desk.answer(item.to_frame().T[["review_id"]], verdict, reviewer)["imported"]:
                    rules.vote(text, reviewer, item, verdict, run)
                rules.out.pop(item.review_id, None)
        elif action == "o":
            article, verdict = rng.choice(list(rules.rows)), rng.choice(VERDICTS)
            verdicts.override(desk.project, article, verdict, "a test", None)
            rules.overrides[rules.text(article)].append(Said(verdict, article, rules.run))
        else:
            desk.wait(rng.choice([2, 5, 9.5]) + 0.013)
        now = rules.decisions(desk.now)
        if step % 3:
            assert abnormal(desk.decisions()) == now
        else:
            changed = {a: now.get(a, "normal") for a in now | before if now.get(a) != before.get(a)}
            assert desk.decisions(since) == changed
        before = now
        if step % 4 == 1:
            check_the_census(desk)


ACCIDENTS = [
    *(Site.gzip_a_file, Site.rename_a_file, Site.copy_a_file, Site.append_to_a_file),
    *(Site.move_project, Site.copy_project, Site.run_ahead, Site.run_behind),
    *(Site.die_after_sending, Site.prune),
]


@pytest.mark.parametrize("seed", seeds(0, 4))
def test_accidents_change_no_decision_and_the_site_agrees(cli, texts, seed):
    rng, rules, site = random.Random(seed), rules_for(texts), Site()
    accidents = rng.sample(ACCIDENTS, len(ACCIDENTS))
    for step, accident in enumerate(accidents):
        rows = some_rows(rng, rules, step)
        site.drop([row[:2] for row in rows])
        if accident is Site.die_after_sending:
            accident(site, rng)
        site.run()
        rules.see(rows, site.now)
        for item in site.new_items().itertuples():
            if rng.random() < 0.7:
                site.answer(item.review_id, verdict := rng.choice(VERDICTS))
                rules.vote(rules.text(item.article_id), "anonymous", item, verdict, rules.run)
        if step == len(accidents) // 2:
            site.back_up()
        site.wait(rng.choice([0.3, 1, 6]) + 0.013)
        if accident is not Site.die_after_sending:
            accident(site, rng)
        site.run()
        site.new_items()
        if accident is Site.prune:  # a verdict on a copy no longer reaches these
            for article in set(rules.rows) - set(site.decisions()) - set("abcdef"):
                del rules.rows[article]
        assert site.agreed() == rules.decisions(site.now), accident.__name__
        check_the_census(site)
    before = site.agreed()
    site.restore(clear_outbox=bool(seed % 2))
    assert not site.run().problems
    after = site.agreed()
    # Only where an article went back to an earlier text may a person have to look again.
    for article in rules.rows:
        if len(stints := rules.stints(article)) == len({row.text for row in stints}) == 1:
            assert {before.get(article), after.get(article)} <= {None, "pending"} or (
                before[article] == after[article]
            )
        assert before.get(article) == "promote" or after.get(article) != "promote"
    assert not list(Path("outbox").glob(".*"))


def test_a_run_counts_each_version_once(desk, texts):
    a, b, c = texts["confirm_bad"][:3]
    counts = []
    for rows in (
        [("1", a), ("2", a), ("1", a)],
        [("1", a), ("2", a), ("1", a), ("1", b)],  # the file grew by an edit
        [("1", a), ("2", a), ("1", a), ("1", b), ("3", c)],
        [("1", a), ("2", a)],  # the edit was undone
    ):
        run = desk.score(pd.DataFrame(rows, columns=["id", "text"]), scheduled=True)
        counts.append((run["scored"], run["unchanged"]))
    assert counts == [(2, 1), (1, 3), (1, 4), (1, 1)]
    assert sorted(desk.export().text) == sorted([a, c])


@pytest.mark.parametrize("harm", ["cut", "delete", "empty"])
@pytest.mark.slow
def test_the_caches_can_be_lost(desk, articles, harm):
    for part in (articles[:200], articles[100:].assign(text=lambda frame: frame.text + "!")):
        desk.score(part)
        desk.answer(desk.export(size=10), "bad")
    before = desk.status()["queues"]
    caches = [path for path in Path("workspace/cache").rglob("*") if path.is_file()]
    assert {"index", "heads"} <= {path.parent.name for path in caches}
    if harm == "delete":
        shutil.rmtree("workspace/cache")
    for path in caches * (harm != "delete"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 * (harm == "cut")])
    assert [one["backlog"] for one in desk.status()["queues"].values()] == [
        one["backlog"] for one in before.values()
    ]
    check_the_census(desk)
    assert len(desk.export(size=10)) == 10
