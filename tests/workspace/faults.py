"""Runs a command again and again in forked processes, each struck at a later moment.

    python faults.py FAULT COMMAND...

The moments are the calls that sync or rename a file. Attempt N runs in a copy of `start/` called
N/, and the last attempt is the first that finishes before its moment comes.
"""

import errno
import itertools
import os
import shutil
import signal
import sys

from triage.cli.main import app


def strike(fault):
    if fault == "full":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    os.kill(os.getpid(), getattr(signal, fault))


def attempt(folder, moment, fault, command):
    calls = itertools.count()

    def guarded(real):
        def call(*arguments, **options):
            if next(calls) == moment:
                os.mkdir("struck")  # noqa: PTH102
                strike(fault)
            return real(*arguments, **options)

        return call

    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without
    os.fsync, os.replace, os.rename = map(guarded, (os.fsync, os.replace, os.rename))
    try:
        app(command)
    except SystemExit as stop:
        os._exit(stop.code)


if __name__ == "__main__":
    # Imported and compiled once, before the forks. Nothing here starts a thread.
    import triage.api
    import triage.model.batch
    import triage.pages.card
    import triage.review.export

    triage.load_model("start/workspace").score(["warm"])
    moment = 0
    for number in itertools.count():
        shutil.copytree("start", str(number))
        if not (child := os.fork()):
            attempt(str(number), moment, sys.argv[1], sys.argv[2:])
        os.waitpid(child, 0)
        if not os.path.exists(f"{number}/struck"):  # noqa: PTH110
            break
        moment += int(os.environ["STRIDE"]) + moment // 10 * 2
