"""Files that Label Studio and LibreOffice really wrote, from the batch that `handed_out` makes.

In each, the first article was marked bad and the second good; the third was skipped or left blank.
"""

from pathlib import Path

import pandas as pd
import pytest

from triage.review import reviewids

RETURNED = Path(__file__).with_name("returned")
ARTICLES = {
    "id": ["007", "12345678901234567890", "c"],
    "text": [
        '=1+1 免费领取红包，\n"马上"点击',
        "<b>Three</b> researchers; one method",
        "A meeting",
    ],
    "rank": [1e18, 1e9, 1],
}
SETTINGS = '[routing]\nlow = 1\nhigh = 1\nimpact = "rank"\n[review]\naudit_share = 0\n'


@pytest.fixture
def handed_out(cli, monkeypatch):
    # The ids in the files have no random part.
    monkeypatch.setattr(reviewids, "new", lambda batch, n, _, text, __: f"r{batch}-{n}-{text[:6]}")
    cli.settings(SETTINGS)
    cli.score(ARTICLES)
    cli("review", "export", "batch.json")
    return cli


@pytest.mark.parametrize("path", sorted(RETURNED.iterdir()), ids=lambda path: path.name)
def test_a_returned_file_gives_its_verdicts(handed_out, path):
    assert handed_out("review", "import", path)["imported"] == 2
    verdicts = pd.read_parquet("workspace/reviews/verdicts").set_index("article_id").verdict
    assert verdicts.to_dict() == {"007": "bad", "12345678901234567890": "good"}


def test_label_studios_three_exports_are_the_same_votes(handed_out):
    counts = [handed_out("review", "import", p)["imported"] for p in RETURNED.glob("label-studio*")]
    assert counts == [2, 0, 0]
