"""The rules of an article's state, written out plainly."""

from collections import Counter, defaultdict
from datetime import timedelta
from itertools import groupby
from typing import NamedTuple

EXPIRY, PATIENCE = timedelta(days=14), timedelta(days=3)


class Row(NamedTuple):
    updated: int
    order: int
    run: int
    text: str
    time: object


class Said(NamedTuple):
    verdict: str
    article: str
    run: int  # the last one when it was read


class Rules:
    def __init__(self, routes):
        self.routes, self.run = routes, 0  # by text; an empty one has none
        self.rows = defaultdict(list)  # by article
        self.votes = defaultdict(dict)  # by text and reviewer
        self.recommenders = defaultdict(set)  # by article and text
        self.overrides = defaultdict(list)  # by text
        self.out = {}  # by review id: (text, time)

    def see(self, rows, now):
        self.run += 1
        for article, text, updated in rows:
            own = self.rows[article]
            own.append(Row(updated, len(own), self.run, text or f"no text in {article}", now))

    def vote(self, text, reviewer, item, verdict, run):
        self.votes[text][reviewer] = Said(verdict, item.article_id, run)
        if (verdict, item.queue) == ("good", "confirm_good"):
            self.recommenders[item.article_id, text].add(reviewer)

    def stints(self, article):
        """The first row of each. A known text that is overtaken within its run makes none."""
        rows = sorted(self.rows[article])
        telling = [
            row
            for n, row in enumerate(rows)
            if row.text not in (r.text for r in rows[:n])
            or row.run not in (r.run for r in rows[n + 1 :])
        ]
        stretches = groupby(telling, lambda row: row.text)
        return [min(stretch, key=lambda row: row.order) for _, stretch in stretches]

    def text(self, article):
        return self.stints(article)[-1].text

    def ruling(self, text):
        if self.overrides[text]:
            return self.overrides[text][-1].verdict
        ranked = Counter(vote.verdict for vote in self.votes[text].values()).most_common()
        if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]):
            return ranked[0][0]
        return None

    def said_since(self, article, stint):
        said = [*self.votes[stint.text].values(), *self.overrides[stint.text]]
        edited = len({row.text for row in self.rows[article]}) > 1
        fresh = [one.verdict for one in said if one.run >= stint.run or not edited]
        return fresh if self.ruling(stint.text) else []

    def suppressed(self, article):
        for stint in reversed(self.stints(article)):
            ruling = self.ruling(stint.text)
            if ruling == "bad" or ruling in self.said_since(article, stint):
                return ruling == "bad"
        return False

    def recommended(self, article):
        text, by_override = self.text(article), False
        for one in self.overrides[text]:
            by_override = one.verdict == "good" and (by_override or one.article == article)
        by_vote = any(
            self.votes[text][r].verdict == "good" for r in self.recommenders[article, text]
        )
        return self.ruling(text) == "good" and (by_vote or by_override)

    def queue(self, article, now):
        stint = self.stints(article)[-1]
        ruling, route = self.ruling(stint.text), self.routes.get(stint.text)
        if ruling == "bad" or self.said_since(article, stint) or not route:
            return None
        if self.suppressed(article):
            return "confirm_bad"
        if now - stint.time >= EXPIRY:
            return None
        if self.recommended(article):
            return "confirm_good"
        return None if ruling or route == "pass" else route

    def waiting(self, now):
        out = {text for text, time in self.out.values() if now - time < PATIENCE}
        return {self.text(article) for article in self.rows if self.queue(article, now)} - out

    def decisions(self, now):
        """Those other than `normal`."""

        def decision(article):
            if self.suppressed(article):
                return "suppress"
            if self.recommended(article) and "good" in self.said_since(
                article, self.stints(article)[-1]
            ):
                return "promote"
            return "pending" if self.queue(article, now) == "confirm_bad" else "normal"

        return abnormal({article: decision(article) for article in self.rows})


def abnormal(decisions):
    return {article: decision for article, decision in decisions.items() if decision != "normal"}
