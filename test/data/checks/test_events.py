import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from contact_rig.events import Event
from contact_rig.rig import parse_rig
from contact_rig.spans import merged, overlap, spans_of
from contact_rig_data.labels.contact import contacts_of

RIG = "name: r\nchannels: {w: {kind: wrench, topic: /w}}\n"
SPANS = st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)).map(sorted), max_size=6)


def test_recorded_events_that_the_signals_do_not_show(bench):
    bench.events = [(kind, t - 1.3) for kind, t in bench.events]
    assert bench.found() == {("error", "event_unconfirmed", None, i) for i in (0, 1)}


def test_one_doubtful_event_is_a_warning(bench):
    bench.events.append(("release", 9))
    assert bench.found() == {("warning", "event_unconfirmed", None, 1)}


def test_a_camera_that_sees_none_of_the_events(bench):
    bench["scene"].values[:] = np.roll(bench["scene"].values, 45, axis=0)
    assert bench.found() == {("warning", "events_unseen", "scene", None)}
    assert bench.result.verdict == "unverified"


def test_a_rig_without_force_or_touch_has_no_events_to_verify(bench):
    for name in ("wrist", "pad"):
        del bench.feeds[name], bench.rig["channels"][name]
    assert bench.found() == set()


def test_a_tolerance_too_loose_for_the_shortest_event(bench):
    bench.rig["tolerance_ms"] = 400
    assert bench.found() == {("warning", "tolerance_loose", None, None)}
    assert "at most 250 ms" in bench.said()


def test_a_set_down_does_not_end_the_grasp_and_hands_are_apart():
    table = {"environment": 1.0}
    events = [
        *(Event("onset", 10), Event("onset", 20, evidence=table)),
        *(Event("release", 30, evidence=table), Event("onset", 40, evidence=table)),
        *(Event("onset", 45, hand="left"), Event("release", 47, hand="left")),
        Event("release", 50),
    ]
    contacts = contacts_of(parse_rig(RIG), events)
    assert contacts.spans.tolist() == [[10, 50]]
    assert min(contacts.durations_ns) == 2


def test_a_recording_that_starts_in_contact():
    rig = parse_rig(RIG + "events: {initial_state: contact}")
    contacts = contacts_of(rig, [Event("release", 50)])
    assert (contacts.spans.tolist(), contacts.durations_ns) == ([[0, 50]], [])


@given(SPANS, SPANS)
def test_overlap_agrees_with_counting(spans, cover):
    covered = {t for start, end in cover for t in range(start, end)}
    expected = [len(covered & set(range(start, end))) for start, end in spans]
    assert overlap(spans_of(spans), merged(spans_of(cover))).tolist() == expected
