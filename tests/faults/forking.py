"""A running lab whose processes restart quickly, for tests that kill them many times.

Nearly all of a start is spent on imports. So each process is forked from one that has done those,
and then runs the real command.
"""

import multiprocessing
import os
import sys
from unittest import mock

from tests.running import RunningLab

_PRELOADED = ["alloyloop.cli", "alloyloop.jobs.worker", "alloyloop.main", "uvicorn", __name__]


def _run(arguments, environment, log, output):
    from alloyloop.cli import cli

    os.environ.update(environment)
    os.dup2(output.fileno(), 1)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    sys.argv[1:] = arguments
    cli()


class _Forked:
    """As much of `subprocess.Popen` as `RunningLab` and the tests use."""

    def __init__(self, arguments, environment, log):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        printed, output = context.Pipe(duplex=False)
        # The first start also starts the process to fork from, which has to import this checkout.
        with printed, output, mock.patch.dict(os.environ, PYTHONPATH=environment["PYTHONPATH"]):
            self._process = context.Process(target=_run, args=(arguments, environment, log, output))
            self._process.start()
            self.stdout = os.fdopen(os.dup(printed.fileno()))
        self.kill, self.wait = self._process.kill, self._process.join

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def communicate(self, timeout=None):
        self.wait(timeout)
        self.stdout.close()
        assert self._process.exitcode is not None, "it did not end"


class QuicklyRestartedLab(RunningLab):
    def spawn(self, *arguments, **options):
        if sys.platform != "linux":  # elsewhere, a fork after these imports is not safe
            return super().spawn(*arguments, **options)
        return _Forked(arguments, self.environment, self.log)
