"""Whether there is a display and OpenGL. Asked first, since Qt aborts and VTK crashes without them."""

import os
import subprocess
import sys

from homolog.engine.errors import HomologError

NO_OPENGL = "OpenGL 3.2 is not available; on Debian or Ubuntu install libegl1, libegl-mesa0 and libgl1-mesa-dri"

_PROBE = """
import vtkmodules.vtkRenderingOpenGL2
from vtkmodules.vtkRenderingCore import vtkRenderWindow
window = vtkRenderWindow()
window.SetOffScreenRendering(True)
window.Render()
print(window.ReportCapabilities().partition("OpenGL renderer string:")[2].strip().splitlines()[0])
"""


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def opengl_renderer() -> str:
    """The name of what draws off screen, found in a child process."""
    probe = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, text=True, check=False)
    if probe.returncode:
        raise HomologError(NO_OPENGL)
    return probe.stdout.strip()
