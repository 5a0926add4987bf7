"""Compiles the kernels on two cores, the first time that they are needed. Numba uses only one, so
the tokeniser is compiled here and the rest in another process, which runs this module."""

import subprocess
import sys

import numpy as np
import pyarrow as pa

from triage import compiled, parallel
from triage.features import alphabet, markup, signatures, strings, summing, text
from triage.features.alphabet import NEWEST
from triage.features.scratch import TOKEN_BUCKETS
from triage.model import passages
from triage.routing import waves


def _texts() -> pa.Array:
    return pa.array(["a"])


def ahead() -> None:
    if parallel.cores() < 2 or not compiled.can_be_stored(summing.sum_weights):
        return
    quiet = subprocess.DEVNULL  # whatever goes wrong there will go wrong here too, and be shown
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdout=quiet, stderr=quiet):
        table = text.WeightTable(np.zeros((TOKEN_BUCKETS, 2), np.float32), alphabet.load(NEWEST))
        table.sum(strings.buffers(_texts()))


if __name__ == "__main__":
    markup.visible(_texts(), NEWEST)
    strings.keys(_texts())
    waves.find(signatures.blank(waves.LEAST_WAVE))
    passages.worst(np.zeros((2, 2)), passages.widths(1), 0.0, 1.0)
