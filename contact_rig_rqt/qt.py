"""The one place that imports Qt.

A process must use a single Qt binding. Inside rqt that is the one that ``python_qt_binding`` has
already loaded, and anywhere else it is PyQt5. If Qt cannot be imported, importing this module
raises ``SetupError`` with the cure.
"""

import sys
from typing import TYPE_CHECKING

from contact_rig.errors import SetupError

try:
    if TYPE_CHECKING or "python_qt_binding" not in sys.modules:
        from PyQt5 import QtCore, QtGui, QtWidgets
        from PyQt5.QtCore import pyqtSignal as Signal
    else:
        from python_qt_binding import QtCore, QtGui, QtWidgets
        from python_qt_binding.QtCore import Signal

    # pyqtgraph comes last, because it uses whichever binding is already imported.
    import pyqtgraph as pg
except ImportError as error:
    if isinstance(error, ModuleNotFoundError):
        _cure = 'Run: pip install "contact_rig[gui]"'
    else:
        _cure = "Install the system libraries that docs/guides/panels.md lists."
    raise SetupError(f"The panels need PyQt5 and pyqtgraph ({error}). {_cure}") from error

Qt = QtCore.Qt

__all__ = ["Qt", "QtCore", "QtGui", "QtWidgets", "Signal", "pg"]
