"""The plot of each channel's measured offset against the tolerance."""

from contact_rig_data.checks.report.axis import Axis, figure, name_label
from contact_rig_data.checks.report.markup import Html, join, tag
from contact_rig_data.checks.result import Result

_ROW = 24
_WIDEST = 8  # In tolerances. A channel that is further off sits at the edge, with its number.


def offsets_plot(result: Result) -> Html:
    """A dot for each offset, with a bar of two standard deviations to each side."""
    tolerance = result.context.rig.tolerance_ms
    every = {name: result.channel(name) for name in result.context.rig.channels}
    rows = {name: row for name, row in every.items() if row["alignment"] != "command"}
    furthest = max((abs(row["offset_ms"] or 0) for row in rows.values()), default=0)
    reach = min(max(2 * tolerance, 1.25 * furthest), _WIDEST * tolerance)
    axis, bottom = Axis(-reach, reach, "ms"), _ROW * len(rows) + 4
    left, right = axis.x(-tolerance), axis.x(tolerance)
    parts = [tag("rect", x=left, y=0, width=right - left, height=bottom, class_="band")]
    parts.append(axis.draw(0, bottom))
    for i, (name, row) in enumerate(rows.items()):
        y = _ROW * (i + 0.6)
        parts.append(name_label(name, y + 4))
        parts.append(_mark(axis, y, row["offset_ms"], row["sigma_ms"] or 0, row["alignment"]))
    return figure("Offset of each channel", bottom + 22, *parts)


def _mark(axis: Axis, y: float, offset: float | None, sigma: float, verdict: str) -> Html:
    if offset is None:
        return tag("text", "not measurable", x=axis.x(0), y=y + 4, class_="tick")
    ends = {"x1": axis.x(offset - 2 * sigma), "x2": axis.x(offset + 2 * sigma)}
    return join(
        [
            tag("line", **ends, y1=y, y2=y, class_=f"bar {verdict}"),
            tag("circle", cx=axis.x(offset), cy=y, r=4, class_=verdict),
            tag("text", f"{offset:+.1f}", x=990, y=y + 4, text_anchor="end", class_="note"),
        ]
    )
