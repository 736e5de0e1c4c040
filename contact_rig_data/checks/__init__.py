"""Checks a recording: is its data whole, and does it agree in time?

``check`` reads the bag once and gathers *evidence*, a few bytes for each sample. Each check then
looks at the evidence and yields *findings*. ``checklist.py`` lists the checks, and says how to add
one. docs/guides/check.md describes every finding.

The files, in the order of the work:

    finding      One thing that is wrong, and the verdict that findings add up to.
    cures        What to do about each code of finding.
    track        What is kept of one channel's samples.
    context      The episodes and contacts, and how a fault is weighed against them.
    measure/     Measurements on the samples. They make no findings.
    evidence     All measurements together, which is what a check is given.
    rules/       The checks of channels, clocks, commands, events and labels.
    hands/       The checks of hands, objects and contact maps.
    checklist    The list of all checks.
    run          Reads the bag, gathers the evidence and runs the checks.
    result       The findings with their verdicts, as a sentence and as JSON.
    report/      The result as an HTML page.
    judgement    The part of a result that the export acts on, and its cache.
    inspection   The counts and rates that ``contact-rig inspect`` prints, with no verdict.
"""

from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.result import Result
from contact_rig_data.recording import Recording

__all__ = ["Finding", "Result", "check"]


def check(recording: Recording) -> Result:
    """Run every check on a recording, and return the findings with the measurements behind them.

    Raises:
        ChannelError: A channel's messages cannot be read as its kind.
        ConfigError: The rig file does not fit the data.
    """
    # Measuring alignment needs scipy, which is slow to import. The export of a bag that has been
    # checked already uses this package too, and must not pay for that.
    from contact_rig_data.checks import run

    return run.check(recording)
