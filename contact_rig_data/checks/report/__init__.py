"""The check's result as one HTML file that needs no script, font or network."""

from contact_rig_data.checks.report.page import render, tally

__all__ = ["render", "tally"]
