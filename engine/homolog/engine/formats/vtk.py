"""VTK, VTP, VTU and VRML files. VTK's readers crash on some damaged files, so they run in reused child processes.

The children come from `subprocess`: `multiprocessing` would import the caller's script again, and allows a daemonic
worker no children.
"""

import atexit
import io
import json
import os
import re
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from homolog.engine.errors import HomologError, InputError
from homolog.engine.formats.archive import mesh_from_arrays
from homolog.engine.formats.text import read_head
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import Mesh, check_size

PATIENCE_SECONDS = 30.0
SLOWEST_BYTES_PER_SECOND = 1e6
COUNT = re.compile(rb'(POINTS |NumberOfPoints="|NumberOfPolys="|POLYGONS )\s*(\d{1,30})')


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "homolog.engine.formats.vtk_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, path: Path, progress: Progress) -> bytes:
        """The reply, which is empty if the child died."""
        reply: list[bytes] = []
        exchange = threading.Thread(target=self._exchange, args=(path, reply), daemon=True)
        exchange.start()
        # Waits are counted, not timed, so that a laptop's sleep uses up no patience.
        for _ in range(int(10 * (PATIENCE_SECONDS + path.stat().st_size / SLOWEST_BYTES_PER_SECOND))):
            progress(0, "Reading")
            exchange.join(0.1)
            if not exchange.is_alive():
                if not reply and self._process.wait() == 1:
                    raise HomologError(f"{path}: reading it needs VTK, which does not start; run 'homolog doctor'")
                return b"".join(reply)
        raise InputError("is damaged: VTK's reader never finished it")

    def _exchange(self, path: Path, reply: list[bytes]) -> None:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with suppress(OSError, ValueError):  # The child has died or been closed.
            requests.write(json.dumps(str(path.absolute())).encode() + b"\n")
            requests.flush()
            for line in replies:  # A start-up script may have printed something first.
                if size := re.search(rb"reply (\d+)\n", line):
                    if len(content := replies.read(int(size[1]))) == int(size[1]):
                        reply.append(content)
                    return

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass


_idle: deque[_Child] = deque()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


def warm_up() -> None:
    if not _idle:
        _idle.append(_Child())


def _take_child() -> _Child:
    with suppress(IndexError):
        while not (child := _idle.pop()).alive:
            child.close()
        return child
    return _Child()


def read(path: Path, progress: Progress) -> Mesh:
    head = read_head(path, 1 << 16)
    if path.suffix.lower() in (".wrl", ".vrml"):
        if not head.startswith(b"#VRML V2"):
            raise InputError("is not VRML 2; if it is VRML 1, open it in FreeCAD and export it as STL")
    elif not re.search(rb"# vtk DataFile|<VTKFile", head[:1024], re.IGNORECASE):
        raise InputError("is not a VTK file: it does not begin as one")
    for what, count in COUNT.findall(head):
        check_size(**{"vertices" if b"POINTS" in what.upper() else "triangles": int(count)})
    child = _take_child()
    try:
        reply = child.ask(path, progress)
        if not reply:
            raise InputError("is damaged or too large: VTK's reader crashed on it")
        with np.load(io.BytesIO(reply), allow_pickle=False) as arrays:
            if "error" in arrays:
                raise InputError(str(arrays["error"]))
            mesh = mesh_from_arrays(arrays)
    except BaseException:
        child.close()  # It may be still at work, or a damaged file may have spoilt its memory.
        raise
    _idle.append(child)
    return mesh
