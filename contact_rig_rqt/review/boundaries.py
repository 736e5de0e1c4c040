"""Finding and moving the boundaries between the labels that last."""

from collections.abc import Sequence

from contact_rig.episodes import LabelledSpan
from contact_rig.taxonomy import NONE
from contact_rig_data.labels import Review
from contact_rig_data.labels.spans import span_at


def spans_of(review: Review, group: str) -> Sequence[LabelledSpan]:
    """One group's labels over the whole recording, as they now stand."""
    if group == "contact_states":
        return review.labels.contact_states
    return [span for episode in review.labels.episodes for span in getattr(episode, group)]


def nearest_boundary(spans: Sequence[LabelledSpan], time_ns: int) -> int | None:
    """The start or end of a span that is nearest to a time."""
    ends = (t for span in spans for t in (span.start_ns, span.end_ns))
    return min(ends, key=lambda t: abs(t - time_ns), default=None)


def move_boundary(review: Review, group: str, from_ns: int, to_ns: int) -> None:
    """Let the label on one side of a boundary reach to another time."""
    grown = span_at(spans_of(review, group), from_ns - (to_ns > from_ns))
    review.set_span(group, grown.label if grown else NONE, *sorted((from_ns, to_ns)))
