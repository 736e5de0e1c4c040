import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from contact_rig.errors import ConfigError
from contact_rig.events import Event
from contact_rig_events.scoring import pair_events


def slips(*hands):
    one = st.builds(Event, st.just("slip"), st.integers(0, 60), hand=st.sampled_from(hands))
    return st.lists(one, min_size=1, max_size=12)


@given(slips("left", "right"), slips("") | slips("left", "right"), st.integers(0, 20))
def test_pairing_is_as_good_as_the_hungarian_method(ours, theirs, within_ns):
    gaps = np.array([[abs(a.time_ns - b.time_ns) for b in theirs] for a in ours])
    allowed = (gaps <= within_ns) & [[b.hand in ("", a.hand) for b in theirs] for a in ours]
    costs = np.where(allowed, gaps - 1000, 0)
    pairs = pair_events(ours, theirs, within_ns)
    assert len({i for i, _ in pairs}) == len({j for _, j in pairs}) == len(pairs)
    assert all(allowed[two] for two in pairs)
    assert sum(costs[two] for two in pairs) == costs[linear_sum_assignment(costs)].sum()


def test_an_event_without_a_hand_does_not_let_left_pair_with_right():
    ours = [Event("slip", 0, hand="left"), Event("slip", 50), Event("slip", 90, hand="Left")]
    theirs = [
        Event("slip", t, hand=hand) for t, hand in ((0, "right"), (50, "right"), (90, "left"))
    ]
    assert pair_events(ours, theirs, 5) == pair_events(theirs, ours, 5) == [(1, 1), (2, 2)]


def test_a_long_run_of_close_events_is_paired_and_a_heap_of_them_refused():
    ours, theirs = ([Event("slip", t) for t in range(first, 200_000, 10)] for first in (0, 5))
    assert len(pair_events(ours, theirs, 5)) == 20_000
    with pytest.raises(ConfigError, match="lower the tolerance"):
        pair_events(ours, theirs, 10**6)
