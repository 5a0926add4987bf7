import os
import pty
import subprocess
import sys
import tomllib
from contextlib import suppress
from importlib import resources
from pathlib import Path

import pytest
import typer

from tests.conftest import PROGRAM, sample
from triage import settings, settingsfile
from triage.cli.main import app

ROOT = Path(__file__).parents[1]


def commands(group=None, above=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*above, name))
        else:
            yield " ".join((*above, name))


@pytest.mark.parametrize("command", list(commands()))
def test_every_command_has_an_example_and_is_documented(bare, command):
    assert f"  triage {command}" in bare.text(*command.split(), "--help")
    assert f"`triage {command}" in (ROOT / "docs/commands.md").read_text("utf-8")


def test_the_help_groups_the_commands_and_cuts_no_summary_off(bare):
    groups = {command.split()[0] for command in commands() if " " in command}
    for group in ([], *([name] for name in groups)):
        summaries = bare.text(*group, "--help").partition("Show this message")[2]
        assert "..." not in summaries
    page = bare.text("--help")
    assert page.index("Getting started:") < page.index("  demo") < page.index("Training:")
    assert all(f"\n  {command.split()[0]} " in page for command in commands())


def test_the_version_is_the_packages(bare):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert bare.text("--version") == f"triage {project['version']}\n"


def test_init_train_evaluate_and_score_from_a_strangers_file(bare, labelled):
    names = {"id": "Post ID", "text": "Message", "label": "Kind"}
    words = {"good": "ham", "bad": "SPAM"}
    labelled.replace(words).drop(columns="language").rename(columns=names).to_csv(
        "l.csv", index=False
    )
    sample(300, 3).replace(words).rename(columns=names).to_csv("new.csv", index=False)
    bare("init", "l.csv")
    assert "exists already" in bare.refusal("init")
    assert sum(bare("train")["labels"].values()) == 900
    assert bare("evaluate", "new.csv")["roc_auc"] > 0.95
    summary = bare.text("score", "new.csv")
    assert "days of review" in summary
    assert "workspace/runs/" in summary
    assert bare.table("scores").article_id[0] == "generated-3-0"


def test_the_example_settings_are_the_defaults(bare):
    bare.settings(resources.files("triage.config").joinpath("triage.toml").read_text("utf-8"))
    assert (
        settingsfile.load().model_dump() == settingsfile.parse(settings.Settings, {}).model_dump()
    )


def test_relative_paths_start_at_the_settings_file(bare):
    Path("etc").mkdir()
    Path("etc/t.toml").write_text('[input]\narticles = "in"')
    loaded = settingsfile.load("etc/t.toml")
    assert loaded.workspace == str(bare.folder / "etc/workspace")
    assert loaded.input.articles == (str(bare.folder / "etc/in"),)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[routing]\nhihg = 0.8", "Did you mean 'high'?"),
        ("[trainnig]\nseed = 1", "Did you mean 'training'?"),
        ("capacity = 5", "Did you mean 'review.capacity'?"),
        ("[routing]\nlow = { cuont = 5 }", "Did you mean 'count'?"),
        ("[routing]\nlow = 0.95", "low (0.95) is above high"),
        ("[routing]\nhigh = 90", "a number from 0 to 1"),
        ('[labels]\ngood = ["a"]\nbad = ["A"]', "listed as both"),
        ("[review]\ncapacity = 'many'", "review.capacity"),
        ("[input", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_explained(bare, toml, message):
    bare.settings(toml)
    assert message in bare.refusal("score", "x.csv")


def test_direct_commands_never_import_prefect(cli, articles):
    articles.to_parquet("a.parquet")
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "--json", "score", "a.parquet"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "numba" in done.stderr
    assert " prefect" not in done.stderr
    assert "\x1b" not in done.stderr


def test_a_terminal_gets_a_progress_bar(cli, articles):
    articles.to_parquet("a.parquet")
    ours, theirs = pty.openpty()
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        [*PROGRAM, "score", "a.parquet"], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert "━" in shown.decode()
