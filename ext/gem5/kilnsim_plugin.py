"""Loads the SSD into a running gem5. `kilnsim gem5 build` puts this file beside the compiled adapter:

sys.path.append(THAT_FOLDER)
from kilnsim_plugin import KilnsimSsd
"""

import ctypes
from pathlib import Path

import _m5
import m5.internal.params
from KilnsimSsd import KilnsimSsd

__all__ = ["KilnsimSsd"]

ctypes.CDLL(str(Path(__file__).with_name("adapter.so")), ctypes.RTLD_GLOBAL)
m5.internal.params.KilnsimSsdParams = _m5.param_KilnsimSsd.KilnsimSsdParams
