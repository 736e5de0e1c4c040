"""The window, the themes and the views that all panels share."""

import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

from contact_rig.samples import Samples
from contact_rig_rqt.image_view import ImageView, to_image
from contact_rig_rqt.taxel_map import TaxelMap
from contact_rig_rqt.theme import DARK, LIGHT, theme_of

WINDOW = """
import sys
from contact_rig.errors import BagError, exit_status_of
from contact_rig_rqt.window import run_window

def make():
    from contact_rig_rqt.qt import QtCore, QtWidgets

    class Panel(QtWidgets.QWidget):
        def closeEvent(self, event):
            print("closed", flush=True)

    def act():
        print("open", flush=True)
        assert QtWidgets.QApplication.topLevelWidgets()[0].isMaximized(), "the screen is small"
        if "fail" in sys.argv:
            raise BagError("the disk has gone")

    QtCore.QTimer.singleShot(0, act)
    return Panel()

sys.exit(exit_status_of(lambda: run_window(make, "panel", "dark")))
"""


def window(*words, before="", **variables):
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    env = {k: v for k, v in os.environ.items() if k not in screens} | variables
    command = [sys.executable, "-c", before + WINDOW, *words]
    return subprocess.Popen(command, env=env, text=True, stdout=-1, stderr=-1)


@pytest.mark.parametrize(
    ("before", "variables", "cause"),
    [
        ("", {}, "no display"),
        ("", {"QT_QPA_PLATFORM": "absent"}, "Qt cannot open a window"),
        ("import sys; sys.modules['pyqtgraph'] = None", {}, 'pip install "contact_rig[gui]"'),
    ],
)
def test_a_window_that_cannot_open_says_why(before, variables, cause):
    process = window(before=before, **variables)
    error = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert cause in error and "Traceback" not in error


def test_a_library_that_x11_lacks_is_named(tmp_path):
    (tmp_path / "libxcb-icccm.so.4").touch()
    process = window(QT_QPA_PLATFORM="xcb", LD_LIBRARY_PATH=str(tmp_path))
    error = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert re.search(r"lib[\w-]+\.so\.\d", error)  # This one, or another that is truly absent.


def test_ctrl_c_closes_the_panel():
    process = window(QT_QPA_PLATFORM="offscreen")
    assert process.stdout.readline() == "open\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == "closed\n"
    assert process.returncode == 0


def test_an_error_in_a_slot_closes_the_panel_and_is_reported():
    process = window("fail", QT_QPA_PLATFORM="offscreen")
    out, error = process.communicate(timeout=60)
    assert (process.returncode, out) == (2, "open\nclosed\n")
    assert "error: the disk has gone" in error


def luminance(colour):
    parts = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(parts < 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("theme", [LIGHT, DARK])
def test_text_has_the_contrast_that_wcag_asks(theme):
    signals = theme.good, theme.warning, theme.bad, theme.accent
    pairs = [(colour, theme.surface) for colour in (theme.text, theme.muted, *signals)]
    for pair in [*pairs, *((theme.on_signal, colour) for colour in signals)]:
        low, high = sorted(map(luminance, pair))
        assert (high + 0.05) / (low + 0.05) >= 4.5, pair


def test_widgets_follow_a_change_of_palette(screen):
    view = screen.show(ImageView(), (80, 60))
    assert theme_of(view) is LIGHT and screen.pixels(view).min() > 200
    screen.theme("dark")
    assert theme_of(view) is DARK and screen.pixels(view).max() < 60


def test_an_image_keeps_its_colours_and_proportions(screen):
    view = screen.show(ImageView(), (200, 100))
    view.set_image(to_image(np.full((7, 7, 3), (0, 0, 255), np.uint8)[..., ::-1]))
    row = screen.pixels(view)[50]
    assert (row[55:145] == (255, 0, 0)).all() and (row[:45] == 255).all()


def test_depth_is_stretched_and_no_depth_is_black(app):
    image = to_image(np.array([[0, 1000, 3000, np.nan]], np.float32))
    assert [image.pixelColor(x, 0).red() for x in range(4)] == [0, 40, 255, 0]


def test_a_pressed_taxel_is_drawn_in_its_place_with_its_shear(screen):
    view = screen.show(TaxelMap(), (208, 230))
    columns = [f"{plane}.{i}" for plane in ("normal", "shear_x", "shear_y") for i in range(4)]

    def picture(**planes):
        values = [planes.get(name[:-2], [0] * 4)[int(name[-1])] for name in columns]
        view.set_sample(Samples.at([0], values, columns, grid=(2, 2)), -1, 2.0)
        return screen.pixels(view).astype(int)

    def extent(changed):
        rows, columns = np.nonzero((changed != rest).any(axis=2))
        return np.array([columns.min(), columns.max(), rows.min(), rows.max()])

    rest = picture()
    assert extent(picture(normal=[0, 2, 0, 0])) == pytest.approx([104, 204, 6, 106], abs=8)
    assert extent(picture(shear_x=[0.5, 0, 0, 0])) == pytest.approx([54, 104, 52, 60], abs=8)
    assert extent(picture(shear_y=[0.5, 0, 0, 0])) == pytest.approx([50, 58, 56, 106], abs=8)
    assert extent(picture(normal=[0, 0, np.nan, 0])) == pytest.approx([4, 104, 106, 206], abs=8)
