import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial

import pytest

from alloyloop.learning.engine.job_queue import Cancelled
from alloyloop.learning.engine.second_process import shared_with_second_process

BUSY_WORKER = """
from functools import partial
from time import sleep
from alloyloop.learning.engine.second_process import shared_with_second_process
calls = [partial(print, "begun", flush=True), partial(sleep, 90)]
with shared_with_second_process(calls, float, reserved=2) as finish:
    finish()
"""


def run(*calls, report=lambda _: None, reserved=1):
    with shared_with_second_process(calls, report, reserved) as finish:
        return finish()


def test_the_two_share_the_calls_and_the_results_are_in_order():
    shares = []
    powers = [partial(pow, 2, n) for n in range(5)]
    first, second, *results, last = run(
        os.getpid, os.getpid, *powers, os.getpid, report=shares.append, reserved=2
    )
    assert first == second != last == os.getpid()
    assert results == [1, 2, 4, 8, 16]
    assert shares == sorted(shares) and 0 < shares[-1] < 1
    assert run() == []


def test_a_short_job_does_not_wait_for_the_process_to_start():
    assert run(os.getpid, reserved=0) == [os.getpid()]


def test_an_error_is_raised_in_the_job():
    with pytest.raises(ZeroDivisionError):
        run(partial(divmod, 1, 0))


def test_the_job_does_the_work_of_a_process_that_dies():
    before = set(multiprocessing.active_children())
    with shared_with_second_process([os.getpid] * 3, float, reserved=3) as finish:
        (started,) = set(multiprocessing.active_children()) - before
        started.kill()
        assert finish()[-1] == os.getpid()


def test_cancelling_the_job_ends_the_process():
    def cancel(_):
        raise Cancelled

    before = multiprocessing.active_children()
    with pytest.raises(Cancelled):
        run(partial(time.sleep, 90), report=cancel)
    assert set(multiprocessing.active_children()) <= set(before)


def test_it_does_not_outlive_a_killed_worker():
    with subprocess.Popen([sys.executable, "-c", BUSY_WORKER], stdout=subprocess.PIPE) as worker:
        assert worker.stdout.readline().strip() == b"begun"
        worker.kill()
        assert worker.communicate(timeout=60)[0] == b""  # the output ends when both have gone
