"""The panels as rqt plugins. plugin.xml names these classes.

Each plugin imports its panel only when rqt creates it. Opening one then does not load the
libraries of the other two.
"""

import argparse
import os
from typing import Any

from rqt_gui_py.plugin import Plugin

from contact_rig.rig import Rig, load_rig
from contact_rig_rqt import RIG_VARIABLE
from contact_rig_rqt.qt import QtWidgets


class _PanelPlugin(Plugin):  # type: ignore[misc]
    """Docks one widget in rqt. ``context`` is rqt's ``PluginContext``."""

    def __init__(self, context: Any, title: str, widget: QtWidgets.QWidget) -> None:
        super().__init__(context)
        self.setObjectName(title)
        self.widget = widget
        widget.setObjectName(title)
        instance_number = context.serial_number()
        widget.setWindowTitle(f"{title} ({instance_number})" if instance_number > 1 else title)
        context.add_widget(widget)

    def shutdown_plugin(self) -> None:
        """Close the widget, which stops its background work. rqt calls this."""
        self.widget.close()


class MonitorPlugin(_PanelPlugin):
    """The Monitor in rqt. It takes ``--rig``."""

    def __init__(self, context: Any) -> None:
        from contact_rig_rqt.monitor import MonitorPanel

        super().__init__(context, "Monitor", MonitorPanel(_given_rig(context)))


class SessionPlugin(_PanelPlugin):
    """The Session panel in rqt. It takes ``--rig``."""

    def __init__(self, context: Any) -> None:
        from contact_rig_rqt.session import SessionPanel

        super().__init__(context, "Session", SessionPanel(_given_rig(context)))


class ReviewPlugin(_PanelPlugin):
    """Review in rqt. It opens on the page that asks for a recording."""

    def __init__(self, context: Any) -> None:
        from contact_rig_rqt.review import ReviewPanel

        panel = ReviewPanel()
        super().__init__(context, "Review", panel)
        panel.welcome.setFocus()  # rqt leaves the keyboard with the dock's own buttons.


def _given_rig(context: Any) -> Rig | None:
    """Load the rig file that ``--rig`` or else the environment names, if either does."""
    parser = argparse.ArgumentParser(prog="contact_rig")
    parser.add_argument("--rig", default=os.environ.get(RIG_VARIABLE))
    args, _ = parser.parse_known_args(context.argv())
    return load_rig(args.rig) if args.rig else None
