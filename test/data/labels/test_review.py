from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelled import PROPOSALS, at, find, ms, spans_ms

from contact_rig.episodes import LabelledSpan
from contact_rig_data.labels import Review, ReviewError, Side, read_labels
from contact_rig_data.labels.spans import painted, span_at


def test_without_review_the_proposals_stand_and_nothing_is_written(recording):
    labels = read_labels(recording)
    assert labels.proposed == labels.unreviewed == labels.events == PROPOSALS
    assert ms(labels.marked) == [("slip", 2350), ("onset", 6400)]
    assert labels.reviewed == labels.conflicts == []
    assert labels.episodes == recording.episodes()
    assert spans_ms(labels.contact_states) == [
        *[("free", 0, 1000), ("touching", 1000, 2000), ("slipping", 2000, 2200)],
        *[("touching", 2200, 3000), ("free", 3000, 6000), ("grasped", 6000, 8000)],
        ("free", 8000, 10_000),
    ]
    Review(recording, "op_07").items()
    assert not (recording.path / "labels").exists()


def test_verdicts_change_the_events_and_states_and_leave_the_sources(review, recording):
    review.move(find(review, "onset", 1000), at(1200))
    review.reject(find(review, "slip", 2000))
    review.relabel(find(review, "onset", 6000), "regrasp")
    review.add("slip", at(7000), at(7100))
    labels = read_labels(recording)
    assert ms(labels.reviewed) == [("onset", 1200), ("regrasp", 6000), ("slip", 7000)]
    assert ms(labels.unreviewed) == [("release", 3000), ("release", 8000)]
    assert len(labels.events) == 5
    assert labels.reviewed[0].end_ns == PROPOSALS[0].end_ns
    assert labels.proposed == PROPOSALS
    assert spans_ms(labels.contact_states)[:2] == [("free", 0, 1200), ("touching", 1200, 3000)]
    assert {(d.by, d.blind) for d in labels.decisions} == {("op_07", False)}


def test_next_goes_by_time_or_by_confidence_and_passes_over_what_is_judged(review):
    assert ms([review.next(at(2100)).event]) == [("slip", 2350)]
    assert ms([review.next(at(2100), backwards=True).event]) == [("slip", 2000)]
    assert review.next(at(9000)) == review.next() == find(review, "onset", 1000)
    seen, item = [], None
    while item := review.next(item, least_confident=True):
        seen.append(item.original.confidence)
        item = review.accept(item)
    assert seen == [0.6, 0.7, 0.9, 0.95, 0.99, 1, 1]


def test_accepting_above_a_confidence_is_one_step_and_spares_rejections(review, recording):
    Review(recording, "op_08").reject(find(review, "release", 8000).key)
    assert review.accept_above(0.9) == 2
    assert ms(read_labels(recording).reviewed) == [("onset", 1000), ("release", 3000)]
    assert Review(recording, "op_07").undo().action.startswith("accept 2")
    assert review.undo() is None
    assert read_labels(recording).reviewers == ["op_08"]


def test_spans_and_outcomes_are_edited_and_undone_in_turn(review, recording):
    review.set_span("subtasks", "transport", at(2500))
    review.set_span("subtasks", "none", at(500), at(700))
    review.set_span("contact_states", "grasped", at(1500))
    review.set_outcome(0, "failure")
    labels = read_labels(recording)
    expected = [("reach", 700, 1500), ("grasp", 1500, 2500), ("transport", 2500, 4000)]
    assert spans_ms(labels.episodes[0].subtasks) == expected
    assert ("grasped", 1500, 2000) in spans_ms(labels.contact_states)
    assert [episode.outcome for episode in labels.episodes] == ["failure", "success"]
    assert [review.undo().action.split()[1] for _ in range(4)][:2] == ["outcome", "contact"]
    assert read_labels(recording).episodes == labels.marked_episodes


@pytest.mark.parametrize(
    ("method", "arguments", "words"),
    [
        ("add", ("slap", at(1000)), "nearest is 'slip'"),
        ("add", ("slip", at(60_000)), "not within the recording"),
        ("add", ("slip", at(2000), at(1000)), "ends before it begins"),
        ("add", ("slip", at(2000), None, "left"), "no hand 'left'"),
        ("set_span", ("grasp_types", "pinsh", at(1000)), "nearest is 'pinch'"),
        ("set_span", ("phases", "contact", at(4200), at(4800)), "no episode"),
        ("set_span", ("task", "reach", at(1000)), "no group"),
        ("set_outcome", (7, "success"), "no episode '7'"),
        ("set_outcome", (0, "good"), "no outcome"),
        ("accept", ("gone",), "no longer there"),
    ],
)
def test_a_bad_decision_is_refused_and_leaves_no_trace(review, method, arguments, words):
    with pytest.raises(ReviewError, match=words):
        getattr(review, method)(*arguments)
    assert not review.folder.exists()


def test_blind_mode_hides_everything_and_says_so(review, recording):
    review.accept_above(0)
    Review(recording, "op_08").set_span("phases", "contact", at(1000))
    review.refresh()
    review.blind = True
    labels = review.labels
    assert review.items() == labels.events == labels.marked == []
    assert labels.contact_states == labels.episodes[0].subtasks == labels.episodes[0].phases == ()
    assert labels.episodes[0].outcome == ""
    assert review.undo() is None
    assert review.add("onset", at(1010)).event.channels == ()
    assert read_labels(recording).decisions[-1].blind
    assert len(read_labels(recording).events) == len(PROPOSALS)


def test_a_blind_event_stands_for_the_proposal_where_it_ends_up(recording):
    blind = Review(recording, "op_09", blind=True)
    blind.move(blind.add("onset", at(1500)), at(1010))
    blind.reject(blind.add("release", at(3010)))
    labels = read_labels(recording)
    assert ms(labels.events) == [("onset", 1010), *ms(PROPOSALS[1:])]
    assert labels.reviewed[0].channels == ("wrist",)


def test_an_added_event_can_be_moved_onto_a_proposal_and_off_it(review):
    item = review.move(review.add("slip", at(2600)), at(2030))
    assert (item.source, len(review.labels.events)) == ("proposed", 5)
    item = review.move(item, at(2700))
    assert (item.source, len(review.labels.events)) == ("added", 6)


def test_verdicts_stand_when_the_detectors_change(review, recording):
    review.accept(find(review, "onset", 1000))
    review.reject(find(review, "slip", 2000))
    review.accept(find(review, "release", 3000))
    later = Review(recording, "op_07")
    later.set_proposals([replace(e, time_ns=e.time_ns + 30_000_000, id=9) for e in PROPOSALS[:2]])
    assert (
        ms(later.labels.events) == ms(later.labels.reviewed) == [("onset", 1000), ("release", 3000)]
    )
    assert later.next().source == "marked"


def test_the_latest_decision_stands_and_the_conflict_shows_until_settled(review, recording):
    other = Review(recording, "op_08")
    review.accept(find(review, "slip", 2000))
    other.reject(find(other, "slip", 2000))
    review.accept(find(review, "onset", 1000))
    other.move(find(other, "onset", 1000), at(1010))
    review.set_span("grasp_types", "power", at(6000), at(8000))
    other.set_span("grasp_types", "tool", at(7000), at(9000))
    review.set_outcome(0, "failure")
    other.set_outcome(0, "success")
    labels = read_labels(recording)
    assert ms(labels.reviewed) == [("onset", 1010)]
    assert [(c.group, c.describe()) for c in labels.conflicts] == [
        ("outcome", "op_07: failure; op_08: success"),
        ("events", "op_07: slip; op_08: none"),
        ("grasp_types", "op_07: power; op_08: tool"),
    ]
    judge = Review(recording, "op_09")
    assert find(judge, "slip", 2000).conflict
    for conflict in labels.conflicts:
        judge.settle(
            conflict, Side("op_09", "lateral") if "grasp" in conflict.group else conflict.sides[0]
        )
        assert conflict.id in [decision.settles for decision in judge.labels.decisions]
    labels = read_labels(recording)
    assert labels.conflicts == []
    assert ms(labels.reviewed) == [("onset", 1010), ("slip", 2000)]
    assert [span.label for span in labels.episodes[1].grasp_types] == ["power", "lateral", "tool"]
    assert labels.episodes[0].outcome == "failure"
    judge.undo()
    assert len(read_labels(recording).conflicts) == 1


def test_a_late_mark_snaps_to_its_proposal_and_counts_once(review):
    assert review.snap(find(review, "slip", 2350, "marked")).event == PROPOSALS[1]
    assert ms(review.labels.events) == ms(PROPOSALS)
    assert ms(review.labels.reviewed) == [("slip", 2000)]
    review.accept_above(0)
    assert ms(review.labels.reviewed) == ms(PROPOSALS)
    assert ms(review.labels.marked)[0] == ("slip", 2350)


def test_without_a_proposal_a_mark_snaps_to_the_edge_of_the_signal(review):
    review.set_proposals([])
    onset = review.snap(find(review, "onset", 6400, "marked"))
    release = review.snap(review.add("release", at(3300)))
    assert abs(onset.event.time_ns - at(6000)) <= 5e6
    assert abs(release.event.time_ns - at(3000)) <= 5e6
    for item in (review.add("onset", at(5000)), find(review, "slip", 2350, "marked")):
        with pytest.raises(ReviewError, match="Move it by hand"):
            review.snap(item)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 20), st.integers(0, 20))))
def test_painting_spans_is_painting_cells(strokes):
    cells = [None] * 21
    for label, start, end in strokes:
        cells[start:end] = [label] * max(end - start, 0)
    spans = painted(LabelledSpan(*stroke) for stroke in strokes)
    assert [getattr(span_at(spans, t), "label", None) for t in range(21)] == cells
    assert len(spans) == sum(
        bool(c) and c != b for b, c in zip([None, *cells], cells, strict=False)
    )
