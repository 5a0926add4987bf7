import pytest


@pytest.fixture
def project(bare, labelled, articles):
    (bare.folder / "in").mkdir()
    labelled.to_parquet("labelled.parquet")
    articles.to_parquet("in/first.parquet")
    bare.settings('[input]\nlabelled = ["labelled.parquet"]\narticles = ["in"]\n')
    return bare
