import os
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from homolog.engine.errors import Cancelled, InputError
from homolog.engine.formats import load
from homolog.engine.populations.batch import run_batch
from homolog.engine.populations.running.local import LocalRunner
from homolog.engine.populations.running.tasks import LOST, Failure, Shared
from homolog.engine.populations.running.workers import count_workers, open_runner
from homolog.engine.populations.settings import Workers
from homolog.engine.progress import silent
from tests.engine.populations.family import QUICK, write_family
from tests.shapes import pebble

TWO = Workers(count=2)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_task_that_raises_or_kills_its_worker_fails_alone(tmp_path):
    def refuse(_):
        raise InputError("no good")

    def die_once(_):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return "second time"

    tasks = {
        "refuses": refuse,
        "dies": lambda _: os._exit(1),
        "dies once": die_once,
        "works": lambda _: os.environ["NUMBA_NUM_THREADS"],
    }
    with open_runner(Workers(count=2), "cpu", 4) as runner:
        results = dict(runner.run(tasks.items(), silent))
    assert int(results.pop("works")) <= max(1, os.cpu_count() // 2)
    assert results == {"refuses": Failure("no good"), "dies": LOST, "dies once": "second time"}


def test_few_tasks_or_little_memory_get_few_workers():
    assert [count_workers(tasks, 8, 32e9, False) for tasks in (3, 4)] == [1, 4]
    assert [count_workers(50, 8, free, False) for free in (2.3e9, 2.5e9)] == [1, 2]


def test_a_worker_keeps_what_is_shared_and_is_not_taken_for_leaking():
    shared = Shared([])

    def count(_):
        shared.value.append(0)
        return len(shared.value)

    def grow(_):
        sys.kept = b"x" * 350_000_000
        time.sleep(1.1)  # loky looks once a second.
        return os.getpid()

    with closing(LocalRunner(1)) as runner:
        tasks = [lambda _: os.getpid(), grow, lambda _: os.getpid()]
        assert len({pid for _, pid in runner.run(enumerate(tasks), silent)}) == 1
        assert [result for _, result in runner.run(enumerate([count, count]), silent)] == [1, 2]


def test_cancelling_ends_the_workers_and_draws_few_tasks(tmp_path):
    drawn = []

    def sleep(_):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    def cancel_once_busy(*_):
        if len(list(tmp_path.iterdir())) == 2:
            raise Cancelled

    with pytest.raises(Cancelled), open_runner(TWO, "cpu", 50) as runner:
        list(runner.run(((drawn.append(key), sleep) for key in range(50)), cancel_once_busy))
    assert len(drawn) == 3
    assert not any(alive(int(path.name)) for path in tmp_path.iterdir())


SCRIPT = """
import os, pathlib, time
from homolog.engine.populations.running.local import LocalRunner
def sleep(_):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(600)
list(LocalRunner(2).run([(0, sleep)], lambda *_: None))
"""


def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, stderr=subprocess.DEVNULL) as script:
        try:
            until(lambda: any(tmp_path.glob("*.pid")) or script.poll() is not None)
        finally:
            script.kill()
    [worker] = tmp_path.glob("*.pid")
    until(lambda: not alive(int(worker.stem)))


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    names = list(write_family(tmp_path / "in", [0.1, -0.1, 0.05, 0]))
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0, "silence_logs": 50}
    killed = []
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):

        def kill_a_busy_worker(*_):
            if not killed and (busy := [address for address, tasks in client.processing().items() if tasks]):
                [pid] = client.run(os.getpid, workers=busy[:1]).values()
                psutil.Process(pid).kill()
                killed.append(pid)

        # These paths mean nothing in the workers' own folder.
        monkeypatch.chdir(tmp_path)
        run = partial(run_batch, pebble(300), "in", settings=QUICK)
        study = run("cluster", workers=Workers(scheduler=cluster.scheduler_address), progress=kill_a_busy_worker)
    assert killed
    assert [specimen.name for specimen in study.fitted] == names
    run("local", workers=TWO)
    for name in names:
        there, here = (load(Path(folder, name, "moved.ply")) for folder in ("cluster", "local"))
        assert there.vertices == pytest.approx(here.vertices, abs=1e-5 * here.size)
