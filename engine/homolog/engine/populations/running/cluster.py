"""Tasks on a dask.distributed cluster. Shapes and results travel with them, so workers need no shared files."""

import time
from concurrent.futures import CancelledError, Future

from homolog.engine import __version__
from homolog.engine.errors import HomologError, needs_extra
from homolog.engine.populations.running.tasks import LOST, Failure, RemoteRunner, Result, Task, attempt

try:
    import dask.config
    import distributed
except ImportError as error:
    raise HomologError(needs_extra("a scheduler", "cluster")) from error

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 1.0


class ClusterRunner(RemoteRunner):
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise HomologError(f"{address}: no dask scheduler answers there ({error})") from error
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted = 0, 0.0

    def capacity(self) -> int:
        """Each thread has a task waiting. With none, the waiting tasks make an adaptive cluster grow."""
        return 2 * max(self._count_threads(), 1)

    def note(self) -> str:
        return "" if self._count_threads() else f"Waiting for workers to join {self._address}"

    def submit(self, task: Task[Result]) -> Future[Result | Failure]:
        # Data sent apart from its task would be lost with the worker that held it.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            future: Future[Result | Failure] = self._executor.submit(_attempt_with, __version__, task)
        return future

    def collect(self, future: Future[Result | Failure]) -> Result | Failure:
        try:
            return future.result()
        except distributed.KilledWorker:
            return LOST
        except (Exception, CancelledError) as error:  # A task's own errors come back as results.
            raise self._broken(error) from error

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()

    def _count_threads(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            try:
                self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            except (OSError, AttributeError) as error:  # A client that has lost its scheduler forgets it.
                raise self._broken(error) from error
        return self._threads

    def _broken(self, error: BaseException) -> HomologError:
        return HomologError(
            f"{self._address}: the cluster is gone, or its workers lack Homolog ({type(error).__name__}: {error}); "
            "what is done is kept, so repeat the command to go on"
        )


def _attempt_with(version: str, task: Task[Result]) -> Result | Failure:
    if version != __version__:
        return Failure(f"its worker runs Homolog {__version__}, not {version}")
    return attempt(task)
