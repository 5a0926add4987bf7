"""Simulates how soon a careless reviewer raises the alert, and how often a careful one does.

    python benchmarks/reviewers.py

Each day's batch has the default overlap. A reviewer who errs gives either other grade.
"""

from itertools import combinations

import numpy as np

from triage.review import dealing
from triage.settings import Review
from triage.state.reviewers import Pairs

CAREFUL, CARELESS, DAYS, TEAMS = 0.92, 0.64, 90, 200


def first_alert(
    rng: np.random.Generator, accuracies: list[float], capacity: int
) -> tuple[float, list[str]]:
    names, review = [str(n) for n in range(len(accuracies))], Review()
    twice, choices = (
        dealing.doubles(capacity, names, review.overlap),
        [*combinations(range(len(names)), 2)],
    )
    voters = np.array(choices)[np.arange(DAYS * twice) % len(choices)].T
    is_wrong = rng.random(voters.shape) > np.array(accuracies)[voters]
    said = is_wrong * rng.integers(1, 3, voters.shape)
    for day in range(1, DAYS + 1):
        recent = slice(max(day - int(review.expire_days), 0) * twice, day * twice)
        agree = said[0, recent] == said[1, recent]
        if odd := Pairs(
            *np.array(names)[voters[:, recent]], agree, np.ones(len(agree))
        ).standing_out():
            return day, odd
    return np.inf, []


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for capacity, size in ((3000, 10), (3000, 5), (1000, 5), (300, 3)):
        found = [
            first_alert(rng, [CARELESS] + [CAREFUL] * (size - 1), capacity) for _ in range(TEAMS)
        ]
        median, most = np.quantile([day for day, _ in found], [0.5, 0.9], method="higher")
        wrong = sum(odd not in ([], ["0"]) for _, odd in found)
        accused = sum(bool(first_alert(rng, [CAREFUL] * size, capacity)[1]) for _ in range(TEAMS))
        print(
            f"{capacity} a day, {size} reviewers: found on day {median:g} "
            f"(nine in ten by {most:g}), "
            f"the wrong one {wrong} times; {accused} of {TEAMS} even teams accused in {DAYS} days"
        )
