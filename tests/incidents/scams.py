import random

import pandas as pd

TEMPLATE = (
    "{} {}, your parcel {} is {} at our {} depot because a fee of {} dollars is unpaid. "
    "{} it within {} hours at {}.example or it goes back to the sender. {}"
)


def variants(count, seed=0):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices("bcdfghklmnprstvaeiou", k=7))

    texts = [
        TEMPLATE.format(
            rng.choice(["Hello", "Hi", "Dear", "Good morning"]),
            word(),
            rng.randrange(10**6),
            rng.choice(["held", "waiting", "stuck"]),
            word(),
            rng.randrange(99),
            rng.choice(["Pay", "Settle", "Clear"]),
            rng.choice([12, 24, 48]),
            word(),
            rng.choice(["Thank you.", "Kind regards.", "The courier team."]),
        )
        for _ in range(count)
    ]
    return pd.DataFrame({"id": [f"scam{seed}-{n}" for n in range(count)], "text": texts})


def chatter(count, seed=0):
    """Articles that are no near copies of each other."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("bcdfghklmnprstvaeiou", k=5)) for _ in range(3000)]
    texts = [
        " ".join(rng.choices([*words, *["the", "at", "is"] * 200], k=30)) for _ in range(count)
    ]
    return pd.DataFrame({"id": [f"day{seed}-{n}" for n in range(count)], "text": texts})
