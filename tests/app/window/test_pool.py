import threading

import pytest

from homolog.app.jobs.pool import Pool
from homolog.engine.errors import InputError


@pytest.fixture
def pool(qtbot):
    made = Pool()
    made.widen()
    yield made
    made.close()


def finish(qtbot, pool):
    qtbot.waitUntil(lambda: pool.idle, timeout=60_000)


@pytest.mark.parametrize(("interrupt", "expected"), [(True, [9]), (False, ["slow", 9])])
def test_a_stale_result_never_follows_a_newer_one(qtbot, pool, interrupt, expected):
    started, release, results = threading.Event(), threading.Event(), []
    pool.submit("channel", "Slow", lambda _: (started.set(), release.wait(), "slow")[-1], results.append)
    assert started.wait(60)
    for number in range(10):
        pool.submit("channel", "Quick", lambda _, number=number: number, results.append, interrupt=interrupt)
    release.set()
    finish(qtbot, pool)
    assert results == expected


def test_work_runs_off_the_event_loop_and_ends_on_it(qtbot, pool):
    threads = []

    def work(job):
        threads.extend([threading.get_ident(), job.ask(threading.get_ident)])

    pool.submit("channel", "Work", work, lambda _: threads.append(threading.get_ident()))
    finish(qtbot, pool)
    assert [thread == threading.get_ident() for thread in threads] == [False, True, True]


@pytest.mark.parametrize(
    ("error", "message"),
    [(InputError("a.ply: is empty"), "a.ply: is empty"), (MemoryError(), "out of memory"), (KeyError(1), "KeyError")],
)
def test_a_failure_is_one_plain_message(qtbot, pool, error, message):
    events = []
    pool.failed.connect(events.append)

    def work(_):
        raise error

    pool.submit("channel", "Work", work, events.append, abandoned=lambda: events.append("abandoned"))
    finish(qtbot, pool)
    assert message in events[0]
    assert events[1:] == ["abandoned"]


def test_closing_frees_a_job_that_waits_for_the_event_loop(pool):
    started, results = threading.Event(), []
    pool.submit("channel", "Work", lambda job: (started.set(), job.ask(list)), results.append)
    assert started.wait(60)
    pool.close()
    assert (pool.idle, results) == (True, [])
