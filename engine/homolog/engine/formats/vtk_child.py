"""The process in which VTK reads: a line with a path comes in, and an .npz of the mesh or of the error goes out."""

import io
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.archive import mesh_to_arrays
from homolog.engine.formats.vtk_data import read_unguarded


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which then ends this process.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # VTK prints some of its complaints.
    for request in sys.stdin:
        try:
            arrays = mesh_to_arrays(read_unguarded(Path(json.loads(request))))
        except Exception as error:
            arrays = {"error": np.array(str(error) if isinstance(error, InputError) else f"is damaged ({error!r})")}
        reply = io.BytesIO()
        np.savez(reply, allow_pickle=False, **arrays)
        replies.write(b"reply %d\n" % reply.tell())
        replies.write(reply.getbuffer())
        replies.flush()


if __name__ == "__main__":
    serve()
