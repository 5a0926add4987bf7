"""Runs docs/tutorial.md as it is written."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import eventually
from tests.test_docs import blocks

VARYING = re.compile(r"\d{8}T\d+Z|\d{4}-\d\d-\d\dT[\d:.]+Z|(?<=\d-)[0-9a-f]{8}\b|[\d.]+ s\.")
NUMBER = re.compile(r"\d+(?:[,.]\d+)*")


def steps():
    for block in blocks("tutorial.md", "console"):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, output = step.partition("\n")
            yield command, output


def perform(command, server):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | server.environment | {"PATH": path}
    with subprocess.Popen(
        ["bash", "-c", command],
        env=environment,
        stdout=subprocess.PIPE,
        # A background job starts with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        if command == "triage schedule":
            eventually(lambda: server.get("/deployments/name/triage/triage").is_success)
            process.send_signal(signal.SIGINT)
        output = process.communicate()[0].decode()
    assert process.returncode == 0, command
    return output


def words_and_figures(output):
    text = VARYING.sub("", output)
    figures = [float(number.replace(",", "")) for number in NUMBER.findall(text)]
    return NUMBER.sub("0", text).split(), figures


@pytest.mark.slow
@pytest.mark.xdist_group("prefect")
def test_each_command_prints_what_the_tutorial_shows(bare, server):
    for command, shown in steps():
        words, figures = words_and_figures(perform(command, server))
        shown_words, shown_figures = words_and_figures(shown)
        assert words == shown_words, command
        # Another processor may round differently.
        assert figures == pytest.approx(shown_figures, rel=0.03, abs=0.003), command
    assert Path("report.html").exists()
