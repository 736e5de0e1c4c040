"""The sentence that opens a check: how many episodes are usable, and the next command."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from contact_rig.wording import counted
from contact_rig_data.checks.finding import Finding

_EXPORT = "export {bag} --format lerobot --out dataset"
_CHECK_AGAIN = "correct a copy of the rig file as below, and run"
# Errors that a better rig file clears, with no new recording.
_OF_THE_RIG_FILE = ("empty", "command_order", "undeclared_command", "missing", "clock_offset")


def summary(
    path: Path,
    rig_file: Path | None,
    kept: Sequence[int],
    discarded: int,
    findings: Iterable[Finding],
) -> str:
    """One sentence, which ends in a command.

    Args:
        path: The session or the bag.
        rig_file: The rig file that it was checked with, if not its own.
        kept: The indices of the episodes that are not discarded.
        discarded: How many others there are.
        findings: All of the check's.
    """
    errors = [finding for finding in findings if finding.severity == "error"]
    codes = [{error.code for error in errors if error.bears_on(index)} for index in kept]
    usable = codes.count(set())
    retimable = codes.count({"misaligned"})
    verb = "is" if 1 in (usable, len(kept)) else "are"
    state = f"{usable} of {counted(len(kept), 'episode')} {verb} usable"
    if not kept:
        state = "There is no episode to use"
    if retimable:
        state += f" without retiming, and {usable + retimable} with it"
    if discarded:
        state += f" ({discarded} {'more ' if kept else ''}discarded)"
    bag = shlex.quote(str(path))
    rig = f" --rig {shlex.quote(str(rig_file))}" if rig_file else ""
    if retimable or usable:
        retime = " --retime" if retimable else ""
        return f"{state}; next, run: contact-rig {_EXPORT.format(bag=bag)}{rig}{retime}"
    # The errors of the episode that is nearest to being usable.
    nearest = min(codes, key=len, default={error.code for error in errors}) - {"misaligned"}
    if nearest.intersection(_OF_THE_RIG_FILE):
        return f"{state}; next, {_CHECK_AGAIN}: contact-rig check {bag} --rig RIG"
    if all(code.startswith("label_") for code in nearest):
        return f"{state}; next, correct the labels in: contact-rig review {bag}{rig}"
    worst = Counter(error.channel for error in errors if error.code in nearest).most_common(1)[0][0]
    cure = f"cure the errors of '{worst}'" if worst else "cure the errors"
    preflight = f"contact-rig preflight{rig or ' --rig RIG'}"
    return f"{state}; next, {cure} as below, and try the rig with: {preflight}"


def cures(findings: Iterable[Finding]) -> dict[str, list[str]]:
    """Each cure once, in the order of the findings, with the codes that it is for."""
    found: dict[str, dict[str, None]] = {}
    for finding in findings:
        if finding.cure:
            found.setdefault(finding.cure, {})[finding.code] = None
    return {cure: list(codes) for cure, codes in found.items()}
