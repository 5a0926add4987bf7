"""Runs and times whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

TRIAGE = [sys.executable, "-m", "triage"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the largest process
    output: str

    def __str__(self) -> str:
        busy = self.cpu_seconds / self.seconds
        return f"{self.seconds:6.2f} s {self.megabytes:6.0f} MB {busy:4.1f} cores"


def timed(*command: object, runs: int = 1) -> Timing:
    """The median of `runs` runs."""
    return median([_once(command) for _ in range(runs)])


def median(timings: list[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def _once(command: tuple[object, ...]) -> Timing:
    os.sync()  # or the last command's writes would be charged to this one
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
        return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read())


def triage(*arguments: object) -> dict:
    return json.loads(timed(*TRIAGE, *arguments, "--json").output)
