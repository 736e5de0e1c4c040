"""A check's result as one HTML file, which needs no script, font or network.

plots        Works out where each line and mark of a plot goes.
page         Chooses what the page shows, and fills in the templates.
templates/   The markup: ``page.html.jinja``, ``plots.html.jinja`` and ``style.css.jinja``.
"""

from contact_rig_data.checks.report.page import render, tally

__all__ = ["render", "tally"]
