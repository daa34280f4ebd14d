"""A GPU is used only once it has matched the CPU in a child process, where a crash can do no harm.

The outcome is remembered for each card, driver and set of versions.
"""

import hashlib
import json
import logging
import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from pathlib import Path

import torch

from homolog.engine import __version__
from homolog.engine.errors import NOTICES, HomologError, first_line
from homolog.engine.progress import Progress, holding, silent
from homolog.engine.storage import atomic_write

_CHILD = ("-m", "homolog.engine.trial_child")
_TRYING = "Trying the GPU; only the first run waits for this"
_PATIENCE_SECONDS = 900
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Outcome:
    fault: str | None = None
    """Why the GPU may not be used."""
    keops_fault: str | None = None
    """Why its direct sums are left to the CPU."""
    seconds: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each piece of work that agreed, its time on the `cpu` and on the `gpu`."""


_settling = threading.Lock()
_outcome: Outcome | None = None


def outcome(progress: Progress = silent) -> Outcome:
    """How this computer's GPU did. If that is not known yet, it is tried now."""
    if _outcome is None:
        with holding(_settling, progress, _TRYING):
            return _outcome or settle(_find_out(progress, retry=False))
    return _outcome


def retried_outcome(progress: Progress = silent) -> Outcome:
    """As `outcome`, but what failed before is tried again, since the user may have mended it."""
    with holding(_settling, progress, _TRYING):
        return settle(_find_out(progress, retry=True))


def settle(known: Outcome) -> Outcome:
    """Have this process go by that outcome."""
    global _outcome
    _outcome = known
    return known


def cuda_fault() -> str | None:
    """Why there is no GPU to try, or None."""
    if torch.version.cuda is None:
        return "this is a CPU build of torch"
    return None if torch.cuda.is_available() else "torch finds no NVIDIA GPU with a driver that suits it"


def _find_out(progress: Progress, retry: bool) -> Outcome:
    if fault := cuda_fault():
        return Outcome(fault, fault)
    try:
        path = _record_path()
    except RuntimeError as error:  # The driver lists the card, but cannot start it.
        return Outcome(first_line(error), first_line(error))
    with suppress(OSError, ValueError, TypeError):  # There is no record, or it is damaged.
        known = Outcome(**json.loads(path.read_text()))
        if not (retry and (known.fault or known.keops_fault)):
            return known
    found = _run_child(progress)
    if found.fault and not retry:
        logging.getLogger(NOTICES).warning(f"The GPU is not used: {found.fault}. Run `homolog doctor` for advice.")
    if not re.search("out of memory|busy", found.fault or ""):  # Another program has it, for now.
        with suppress(HomologError), atomic_write(path) as draft:
            draft.write_text(json.dumps(asdict(found)))
    return found


def _record_path() -> Path:
    import platformdirs

    versions = [each.version for name in ("triton", "pykeops", "numba") for each in metadata.distributions(name=name)]
    setup = [torch.cuda.get_device_name(), _driver(), __version__, platform.python_version(), torch.__version__]
    folder = Path(os.environ.get("HOMOLOG_HOME") or platformdirs.user_cache_path("homolog", appauthor=False))
    return folder / "gpu-trials" / f"{hashlib.sha256(str(setup + versions).encode()).hexdigest()[:16]}.json"


def _driver() -> str:
    """The path of the driver's library, which holds its version. `nvidia-smi` can take a second to say the same."""
    with suppress(OSError):
        return min(re.findall(r"/\S*libcuda\.so\S*", Path("/proc/self/maps").read_text(errors="replace")), default="")
    return ""


def _run_child(progress: Progress) -> Outcome:
    """The child writes down, before each risk, what the outcome is if it gets no further."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "outcome.json")
        report.write_text(json.dumps(asdict(Outcome("its trial did not start", "its trial did not start"))))
        with subprocess.Popen(
            [sys.executable, "-P", *_CHILD, report],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        ) as child:
            try:
                # Waits are counted, not timed, so that a laptop's sleep uses up no patience.
                for _ in range(int(_PATIENCE_SECONDS / _POLL_SECONDS)):
                    progress(0, _TRYING)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_POLL_SECONDS)
                        break
            finally:
                child.kill()
        found = Outcome(**json.loads(report.read_text()))
    return replace(found, keops_fault=found.fault or found.keops_fault)
