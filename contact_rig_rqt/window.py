"""Runs a panel in a window of its own, and turns Qt's aborts into errors that name the cure.

The command line imports this module to build its options, also where the ``gui`` extra is not
installed. So Qt is imported inside the functions that need it.

Run as a program, it exits with 0 if a window could be opened. ``--gui`` asks that before it starts
anything, and asks in a separate process because Qt may end the process that tries.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contact_rig.errors import SetupError, exit_status_of
from contact_rig.processes import STOP_SIGNALS

if TYPE_CHECKING:
    from contact_rig_rqt.qt import QtWidgets

# On Linux, Qt has somewhere to draw only if one of these is set.
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
# The width and height that a window opens with: those of a small laptop's screen.
_WINDOW_SIZE_PX = (1366, 768)
# The height that is allowed for the window manager's title bar.
_TITLE_BAR_PX = 40
# A screen that is less high than this is small.
_SMALL_SCREEN_PX = 900
# The largest font on a small screen, in points. With a larger one a panel would not fit.
_SMALL_SCREEN_FONT_PT = 10.0
# How often Qt's loop hands control to Python, which handles signals only while it runs. It is
# the longest wait after Ctrl-C, and was chosen by judgement.
_SIGNAL_POLL_MS = 100


def add_theme(parser: argparse.ArgumentParser) -> None:
    """Add the ``--theme`` option to a command."""
    parser.add_argument(
        "--theme",
        choices=("system", "light", "dark"),
        default="system",
        help="the colours (default: the desktop's)",
    )


@cache
def application() -> QtWidgets.QApplication:
    """Return the process's ``QApplication``, and create it if there is none.

    If Qt has a display but cannot use it, this prints the cause and ends the process.

    Raises:
        SetupError: Qt is not installed, or there is no display.
    """
    from contact_rig_rqt.qt import QtWidgets

    existing = QtWidgets.QApplication.instance()
    if isinstance(existing, QtWidgets.QApplication):
        return existing
    has_display = any(os.environ.get(name) for name in _DISPLAY_VARIABLES)
    if sys.platform == "linux" and not has_display:
        raise SetupError(
            "There is no display to open a window on: DISPLAY and WAYLAND_DISPLAY are unset. "
            "Run this on a desktop, or through 'ssh -X'."
        )
    app = _create_application()
    _shrink_font_on_small_screen(app)
    return app


def run_window(make: Callable[[], QtWidgets.QWidget], title: str, theme: str = "system") -> int:
    """Show a widget until its window is closed, or until Ctrl-C or SIGTERM.

    The widget is closed however the run ends, so its ``closeEvent`` is the place to tidy up. An
    exception in a slot also ends the run, and is then raised from here.

    Args:
        make: Creates the widget. It is called once the application exists and has its theme.
        title: The window's title.
        theme: ``system``, ``light`` or ``dark``.

    Returns:
        The exit status, 0.
    """
    app = application()
    from contact_rig_rqt.qt import QtCore
    from contact_rig_rqt.theme import apply_theme

    apply_theme(app, theme)
    widget = make()
    widget.setWindowTitle(title)
    _fit_window_to_screen(widget)
    with _catch_interruptions() as interruptions:

        def exit_if_interrupted() -> None:
            if interruptions.signalled or interruptions.errors:
                app.exit()

        timer = QtCore.QTimer()
        timer.timeout.connect(exit_if_interrupted)
        timer.start(_SIGNAL_POLL_MS)
        widget.show()
        app.exec()
        timer.stop()
        if widget.isVisible():
            widget.close()
    if interruptions.errors:
        raise interruptions.errors[0]
    return 0


def _create_application() -> QtWidgets.QApplication:
    """Create the application, with a message of our own in place of Qt's abort if that fails."""
    from contact_rig_rqt.qt import QtCore, QtWidgets

    warnings: list[str] = []

    def handle_message(kind: Any, _context: Any, text: str | None) -> None:
        if kind != QtCore.QtMsgType.QtFatalMsg:
            warnings.append(text or "")
            return
        # Qt aborts as soon as this returns, so no exception can be raised.
        cause = " ".join([*warnings, *_missing_x11_libraries()]) or text
        cure = "Check DISPLAY, and the system libraries that docs/guides/panels.md lists."
        print(f"error: Qt cannot open a window: {cause} {cure}", file=sys.stderr, flush=True)
        os._exit(SetupError.exit_status)

    QtWidgets.QApplication.setAttribute(QtCore.Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
    QtCore.qInstallMessageHandler(handle_message)
    try:
        return QtWidgets.QApplication(["contact-rig"])
    finally:
        QtCore.qInstallMessageHandler(None)


def _missing_x11_libraries() -> Iterator[str]:
    """Yield the loader's error for Qt's X11 plugin. Unlike Qt's, it names the missing library."""
    from contact_rig_rqt.qt import QtCore

    plugins = QtCore.QLibraryInfo.location(QtCore.QLibraryInfo.LibraryLocation.PluginsPath)
    for plugin in Path(plugins).glob("platforms/libqxcb.so"):
        try:
            ctypes.CDLL(str(plugin))
        except OSError as error:
            yield f"{error}."


def _shrink_font_on_small_screen(app: QtWidgets.QApplication) -> None:
    font = app.font()
    screen = app.primaryScreen()
    is_small = screen is not None and screen.size().height() < _SMALL_SCREEN_PX
    if is_small and font.pointSizeF() > _SMALL_SCREEN_FONT_PT:
        font.setPointSizeF(_SMALL_SCREEN_FONT_PT)
        app.setFont(font)


def _fit_window_to_screen(widget: QtWidgets.QWidget) -> None:
    """Size the window. Maximise it where its title bar would push its last rows off the screen."""
    from contact_rig_rqt.qt import Qt

    width, height = _WINDOW_SIZE_PX
    widget.resize(width, height)
    screen = widget.screen()
    room = screen.availableSize() if screen else None
    if room and (room.width() < width or room.height() < height + _TITLE_BAR_PX):
        widget.resize(widget.size().boundedTo(room))
        widget.setWindowState(Qt.WindowState.WindowMaximized)


@dataclass
class _WindowInterruptions:
    """The reasons to close a window: a stop signal, and the exceptions that slots have raised."""

    signalled: bool = False
    errors: list[BaseException] = field(default_factory=list)


@contextmanager
def _catch_interruptions() -> Iterator[_WindowInterruptions]:
    """Note stop signals and exceptions in slots. Without a hook, PyQt aborts on an exception."""
    interruptions = _WindowInterruptions()

    def note_signal(_number: int, _frame: object) -> None:
        interruptions.signalled = True

    def note_error(_type: object, error: BaseException, _traceback: object) -> None:
        interruptions.errors.append(error)

    previous_hook = sys.excepthook
    sys.excepthook = note_error
    previous_handlers = {number: signal.signal(number, note_signal) for number in STOP_SIGNALS}
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)  # The supervisor blocks them.
    try:
        yield interruptions
    finally:
        sys.excepthook = previous_hook
        for number, handler in previous_handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _probe_display() -> int:
    application()
    return 0


if __name__ == "__main__":
    sys.exit(exit_status_of(_probe_display))
