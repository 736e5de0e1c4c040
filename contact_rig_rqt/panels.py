"""The Monitor and the Session panel side by side, as ``--gui`` and the launch files open them."""

import argparse
import os
import sys
from pathlib import Path
from typing import NoReturn

from contact_rig.errors import exit_status_of
from contact_rig.rig import Rig, load_rig
from contact_rig.ros.availability import has_symbol
from contact_rig_rqt import RIG_VARIABLE
from contact_rig_rqt.monitor import MonitorPanel
from contact_rig_rqt.qt import Qt, QtGui, QtWidgets
from contact_rig_rqt.session import SessionPanel
from contact_rig_rqt.window import add_theme, run_window

_PERSPECTIVE = Path(__file__).with_name("contact_rig.perspective")
# The Monitor's width at first. It takes any width that the window gains.
_MONITOR_WIDTH_PX = 1000
# The Session panel's width, at which it has one column.
_SESSION_WIDTH_LINES = 24


class MonitorAndSession(QtWidgets.QSplitter):
    """Both live panels in one window. The Session panel keeps the keyboard whatever is clicked."""

    def __init__(self, rig: Rig | None) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.monitor = MonitorPanel(rig)
        self.session = SessionPanel(rig)
        self.addWidget(self.monitor)
        self.addWidget(self.session)
        self.setHandleWidth(1)
        self.setStretchFactor(0, 1)
        self.setSizes([_MONITOR_WIDTH_PX, _SESSION_WIDTH_LINES * self.fontMetrics().height()])

    def closeEvent(self, event: QtGui.QCloseEvent | None) -> None:
        """Close both panels, so that they stop their workers."""
        self.monitor.close()
        self.session.close()


def main() -> int:
    """Open the panels: in rqt if that is asked for and installed, and otherwise in a window."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rig", type=Path, required=True)
    parser.add_argument("--rqt", action="store_true")
    parser.add_argument("--monitor-only", action="store_true")
    add_theme(parser)
    args, _ = parser.parse_known_args()  # launch adds --ros-args, which are not ours.
    if args.rqt and has_symbol("rqt_gui.main", "Main"):
        _replace_process_with_rqt(args.rig, args.monitor_only)
    rig = load_rig(args.rig)
    panel_class = MonitorPanel if args.monitor_only else MonitorAndSession
    return run_window(lambda: panel_class(rig), f"contact_rig: {rig.name}", args.theme)


def _replace_process_with_rqt(rig_file: Path, monitor_only: bool) -> NoReturn:
    os.environ[RIG_VARIABLE] = str(rig_file)
    command = [sys.executable, "-m", "rqt_gui.main", "--force-discover"]
    if monitor_only:
        command += ["--standalone", "contact_rig/Monitor"]
    else:
        command += ["--perspective-file", str(_PERSPECTIVE)]
    os.execv(sys.executable, command)


if __name__ == "__main__":
    raise SystemExit(exit_status_of(main))
