from pathlib import Path

import pandas as pd

from tests.incidents.scams import chatter, variants


def alerts(run):
    return {one["measure"]: one["message"] for one in run["alerts"]}


def test_one_author_takes_few_places_and_is_named_until_erased(cli, texts):
    cli.settings("[input]\nauthor = 'by'\n[routing]\nlow = {count = 20}\nhigh = 'off'")
    spam, tails = texts["confirm_bad"], chatter(200).text.str[:40]
    flood = [f"{spam[n % 7]} {spam[n % 11]} {spam[n % 13]} {tail}" for n, tail in enumerate(tails)]
    others = spam[20:70] + texts["pass"][:50]
    frame = pd.DataFrame(
        {
            "text": flood + others,
            "by": ["Zebulon"] * 200 + [None] * 20 + [f"u{n}" for n in range(80)],
        }
    )
    run = cli.score(frame.assign(id=range(300)))
    assert "'Zebulon' (200)" in alerts(run)["flood"]
    assert (cli.table("confirm_bad").by != "Zebulon").sum() >= 17
    cli("review", "export", "b.parquet", "--size", 20, "--queue", "confirm_bad")
    theirs = pd.read_parquet("b.parquet").query("by == 'Zebulon' and queue == 'confirm_bad'")
    assert len(theirs) <= 3
    assert len(cli("find", "--where", "by=Zebulon")["matches"]) == 200
    assert "flood" not in alerts(
        cli.score(frame.assign(id=range(300, 600), text=frame.text + " x"))
    )
    cli("erase", "0")
    assert not [p for p in Path("workspace").rglob("*.json") if "Zebulon" in p.read_text()]


def test_the_reviewer_sees_how_many_more_an_author_has(cli, texts):
    cli.settings("[input]\nauthor = 'by'\n[review]\naudit_share = 0\n[routing]\nhigh = 'off'")
    cli.score({"text": texts["confirm_bad"][:40], "by": ["z"] * 30 + list("abcdefghij")})
    cli("review", "export", "b.parquet", "--size", 13)
    theirs = pd.read_parquet("b.parquet").query("by == 'z'")
    assert theirs.reasons.str.startswith("27 more articles by this author").tolist() == [True] * 3


def test_a_wave_joins_the_batch_until_a_reviewer_clears_it(cli):
    cli.settings("[routing]\nlow = 'off'\nhigh = 'off'\n[review]\naudit_share = 0")
    assert "wave" not in alerts(cli.score(chatter(3000)))
    for day, verdict in ((1, None), (2, "ordinary")):
        run = cli.score(pd.concat([chatter(3000, day), variants(120, day)]))
        assert f"'scam{day}-" in alerts(run)["wave"]
        cli("review", "export", f"{day}.parquet")
        batch = pd.read_parquet(f"{day}.parquet")
        assert batch.article_id.str.startswith(f"scam{day}").tolist() == [True] * 3
        assert batch.reasons.str.contains("wave of").all()
        batch.assign(verdict=verdict).to_parquet("back.parquet")
        cli("review", "import", "back.parquet")
    assert "wave" not in alerts(cli.score(pd.concat([chatter(3000, 3), variants(120, 3)])))
    assert cli("review", "export", "3.parquet")["rows"] == 0
    assert cli("decisions", "d.csv")["normal"] == len(cli.table("scores"))
