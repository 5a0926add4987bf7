"""The state module against the rules written out plainly, over random histories."""

import random
from collections import Counter, defaultdict
from datetime import timedelta

import pandas as pd
import pytest

from tests.desk import Desk
from triage.review import verdicts
from triage.workspace import sightings

EXPIRY, PATIENCE = timedelta(days=14), timedelta(days=3)


class Rules:
    def __init__(self, routes):
        self.routes = routes
        self.rows = defaultdict(list)  # by article: (updated, order, text, time)
        self.votes = defaultdict(dict)  # by text and reviewer: (verdict, article, queue)
        self.overrides = defaultdict(list)  # by text: (verdict, article)
        self.out = {}  # by review id: (text, time)

    def see(self, article, text, updated, now):
        self.rows[article].append((updated, len(self.rows[article]), text, now))

    def text(self, article):
        return max(self.rows[article])[2]

    def ruling(self, text):
        if self.overrides[text]:
            return self.overrides[text][-1][0]
        ranked = Counter(vote[0] for vote in self.votes[text].values()).most_common()
        if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]):
            return ranked[0][0]
        return None

    def suppressed(self, article):
        rulings = [self.ruling(row[2]) for row in sorted(self.rows[article])]
        return [ruling for ruling in rulings if ruling][-1:] == ["bad"]

    def promoted(self, article):
        text, by_override = self.text(article), False
        for verdict, ruled in self.overrides[text]:
            by_override = verdict == "good" and (by_override or ruled == article)
        by_vote = ("good", article, "confirm_good") in self.votes[text].values()
        return self.ruling(text) == "good" and (by_vote or by_override)

    def queue(self, article, now):
        text = self.text(article)
        if self.ruling(text):
            return None
        if self.suppressed(article):
            return "confirm_bad"
        first = min(row[3] for row in self.rows[article] if row[2] == text)
        return self.routes[text] if now - first < EXPIRY and self.routes[text] != "pass" else None

    def waiting(self, now):
        out = {text for text, time in self.out.values() if now - time < PATIENCE}
        return {self.text(article) for article in self.rows if self.queue(article, now)} - out

    def decisions(self, now):
        def decision(article):
            if self.suppressed(article):
                return "suppress"
            if self.promoted(article):
                return "promote"
            return "pending" if self.queue(article, now) == "confirm_bad" else "normal"

        return {article: decision(article) for article in self.rows}


@pytest.mark.parametrize("seed", range(6))
def test_the_state_follows_the_rules(cli, texts, seed, monkeypatch):
    monkeypatch.setattr(sightings, "BLOCK_RUNS", 3)
    rng, dated = random.Random(seed), seed % 2
    desk = Desk("review.audit_share=0", *["input.updated=updated"] * dated)
    rules = Rules({text: route for route, some in texts.items() for text in some[:4]})
    handed, before = [], {}
    for step in range(28):
        action = rng.choice("ssseevvvow") if step else "s"
        since = desk.now
        if action == "s":
            rows = [
                (
                    rng.choice("abcdefgh"),
                    rng.choice(list(rules.routes)),
                    rng.randint(1, 6 + step) * dated,
                )
                for _ in range(rng.randint(1, 5))
            ]
            desk.score(pd.DataFrame(rows, columns=["id", "text", "updated"]))
            for row in rows:
                rules.see(*row, desk.now)
        elif action == "e":
            expected, batch = rules.waiting(desk.now), desk.export()
            read = [rules.text(article) for article in batch.article_id]
            assert sorted(read) == sorted(expected)
            for (_, item), text in zip(batch.iterrows(), read, strict=True):
                assert item.queue == rules.queue(item.article_id, desk.now)
                assert item.text == text or item.text.startswith("[The workspace does not hold")
                rules.out[item.review_id] = (text, desk.now)
                handed.append((item, text))
        elif action == "v" and handed:
            for item, text in rng.sample(handed[-5:], min(2, len(handed))):
                verdict, reviewer = (
                    rng.choice(["good", "good", "bad", "bad", "ordinary"]),
                    rng.choice("xyz"),
                )
                if desk.answer(item.to_frame().T[["review_id"]], verdict, reviewer)["imported"]:
                    rules.votes[text][reviewer] = (verdict, item.article_id, item.queue)
                assert rules.votes[text][reviewer][0] == verdict
                rules.out.pop(item.review_id, None)
        elif action == "o":
            article, verdict = rng.choice(list(rules.rows)), rng.choice(["good", "bad", "ordinary"])
            verdicts.override(desk.project, article, verdict, "a test", None)
            rules.overrides[rules.text(article)].append((verdict, article))
        else:
            desk.wait(rng.choice([2, 5, 9.5]) + 0.013)
        now = rules.decisions(desk.now)
        assert desk.decisions() == now
        if step % 3 == 0:
            changed = {
                key: value for key, value in now.items() if value != before.get(key, "normal")
            }
            assert desk.decisions(since) == changed
        before = now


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
