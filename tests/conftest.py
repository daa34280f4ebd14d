import contextlib
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from homolog.app.cli.main import main


@pytest.fixture(scope="session", autouse=True)
def triton_first():
    """Torch's optimisers import Triton, which must not come after a test has loaded OpenGL; see `shield_triton`."""
    with contextlib.suppress(ImportError):
        import triton  # noqa: F401


@pytest.fixture(scope="session")
def shared_data():
    """Real shapes that may not be shipped, where a copy lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the evaluation data is not beside this checkout")
    return folder


@pytest.fixture
def scheduler():
    """A Dask cluster of one worker, in this process."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": 0, "silence_logs": 50}
    with distributed.LocalCluster(
        host="127.0.0.1", protocol="tcp://", processes=False, dashboard_address=None, **options
    ) as cluster:
        yield SimpleNamespace(address=cluster.scheduler_address, tasks_done=lambda: cluster.scheduler.n_tasks)


@pytest.fixture
def homolog(capsys):
    """Run a command line in this process; gives its `code`, `out`, `err` and, with --json, `json`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in arguments and not stop.value.code else None
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err, json=parsed)

    return run
