"""What the shipped simulators share. Import this before MuJoCo, since it chooses the renderer."""

import ctypes.util
import os

from understudy.errors import UnderstudyError

# Software rendering needs no display or GPU, and gives the same pixels on every machine.
os.environ.setdefault("MUJOCO_GL", "osmesa")
if os.environ["MUJOCO_GL"] == "osmesa" and not ctypes.util.find_library("OSMesa"):
    raise UnderstudyError("the simulator renders with OSMesa; `apt install libosmesa6`")
