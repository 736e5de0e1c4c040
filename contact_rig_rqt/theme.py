"""The panels' light and dark colours.

A widget stores no colours. It asks ``theme_of`` each time it paints, and gets the theme that suits
its Qt palette. A panel therefore follows whatever hosts it: rqt, the desktop, or ``--theme``.
"""

from dataclasses import dataclass

from contact_rig_rqt.qt import QtGui, QtWidgets

EVENT_SYMBOLS = {"onset": "▼", "release": "▲", "slip": "◆", "regrasp": "●"}
"""The symbol of each kind of event, so that kinds can be told apart without colour."""

# For each kind of event, the index of its colour in ``Theme.series``.
_EVENT_COLOURS = {"onset": 1, "release": 2, "slip": 0, "regrasp": 3}
# A palette is dark if its window colour is below the middle of Qt's lightness scale, 0 to 255.
_MIDDLE_LIGHTNESS = 128

_Role = QtGui.QPalette.ColorRole


@dataclass(frozen=True)
class Theme:
    """A set of colours, each as ``#rrggbb``.

    Attributes:
        dark: Whether this is the dark theme.
        window: The background behind everything.
        surface: The background of plots and tables.
        text: Ordinary text.
        muted: Secondary text.
        grid: Rules and borders.
        accent: Whatever is selected or in progress.
        good: Signals that all is well. Like ``accent``, ``warning`` and ``bad``, it is legible
            as text on ``surface``, and as a fill under ``on_signal`` text.
        warning: Signals something that needs attention.
        bad: Signals a fault.
        on_signal: Text on a fill of one of the signal colours.
        series: The colours of curves, in order. They stay distinct under the common kinds of
            colour blindness.
    """

    dark: bool
    window: str
    surface: str
    text: str
    muted: str
    grid: str
    accent: str
    good: str
    warning: str
    bad: str
    on_signal: str
    series: tuple[str, ...]

    def curve(self, index: int) -> str:
        """Return the colour of a plot's curve, counted from 0. The colours repeat."""
        return self.series[index % len(self.series)]

    def event(self, kind: str) -> str:
        """Return the colour of a kind of event. Always draw its name or its symbol as well."""
        index = _EVENT_COLOURS.get(kind)
        return self.muted if index is None else self.series[index]


LIGHT = Theme(
    dark=False,
    window="#eef0f3",
    surface="#ffffff",
    text="#1b1f24",
    muted="#59636e",
    grid="#d5dae0",
    accent="#0b62c4",
    good="#17753a",
    warning="#9a5b00",
    bad="#c4202b",
    on_signal="#ffffff",
    series=("#d55e00", "#00916a", "#0072b2", "#b8569a", "#a88400", "#3d9fd6", "#6f52c9", "#6b7280"),
)
DARK = Theme(
    dark=True,
    window="#14171c",
    surface="#1e232a",
    text="#e8ebef",
    muted="#9aa5b1",
    grid="#353d47",
    accent="#5aa9ff",
    good="#4cc777",
    warning="#f2b63c",
    bad="#ff6b6b",
    on_signal="#101317",
    series=("#ff8f4d", "#35cfa0", "#56b4e9", "#e592c4", "#e8d44d", "#a5dcf5", "#a994ff", "#aab2bd"),
)


def theme_of(widget: QtWidgets.QWidget) -> Theme:
    """Return the theme that suits a widget's palette. Ask again after ``QEvent.PaletteChange``."""
    lightness = widget.palette().color(_Role.Window).lightness()
    return DARK if lightness < _MIDDLE_LIGHTNESS else LIGHT


def apply_theme(app: QtWidgets.QApplication, name: str) -> None:
    """Give the application the palette ``light`` or ``dark``. ``system`` changes nothing."""
    if name != "system":
        app.setStyle("Fusion")
        app.setPalette(_palette({"light": LIGHT, "dark": DARK}[name]))


def tint(colour: str, opacity: float) -> QtGui.QColor:
    """Return a ``#rrggbb`` colour as a ``QColor`` with an opacity from 0 to 1."""
    tinted = QtGui.QColor(colour)
    tinted.setAlphaF(opacity)
    return tinted


def _palette(theme: Theme) -> QtGui.QPalette:
    """Build the palette that gives Qt's own widgets a theme's colours."""
    button = QtGui.QColor("#2b323b" if theme.dark else "#fafbfc")
    palette = QtGui.QPalette(button, QtGui.QColor(theme.window))
    colours = {
        _Role.Base: theme.surface,
        _Role.ToolTipBase: theme.surface,
        _Role.AlternateBase: theme.window,
        _Role.WindowText: theme.text,
        _Role.Text: theme.text,
        _Role.ButtonText: theme.text,
        _Role.ToolTipText: theme.text,
        _Role.PlaceholderText: theme.muted,
        _Role.Highlight: theme.accent,
        _Role.Link: theme.accent,
        _Role.HighlightedText: theme.on_signal,
    }
    for role, colour in colours.items():
        palette.setColor(role, QtGui.QColor(colour))
    disabled_text = QtGui.QColor("#68727d" if theme.dark else "#98a1ab")
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QtGui.QPalette.ColorGroup.Disabled, role, disabled_text)
    return palette
