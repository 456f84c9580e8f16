"""Python imports this before the script, which it then runs as it always does."""

import os
import sys
from contextlib import suppress
from importlib import import_module

sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
with suppress(ImportError):  # a script may start another Python, which need not have comparelsq
    import_module("comparelsq.watching.hooks").install()

_this = sys.modules.pop("sitecustomize")
try:
    import_module("sitecustomize")  # the one that this hid
except ModuleNotFoundError:
    sys.modules["sitecustomize"] = _this
