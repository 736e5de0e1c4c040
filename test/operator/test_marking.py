"""From requests to marks, to the label file, and to episodes."""

import os
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contact_rig import topics
from contact_rig.episodes import Episode, Failure, LabelledSpan, Remark, episodes_from_marks
from contact_rig.errors import BagError, ContactRigError
from contact_rig.marks import Mark, tare
from contact_rig.messages.types import decode
from contact_rig.session_plan import PlanItem, SessionPlan
from contact_rig.taxonomy import load_taxonomy
from contact_rig.units import SECOND as S
from contact_rig_bringup.operator.handler import MarkHandler, session_status
from contact_rig_bringup.operator.keymap import DIRECT_KEYS, Keymap
from contact_rig_bringup.operator.state import SessionState
from contact_rig_data.labels import MARK_FILE, MarkFile, episodes_of, read_marks

TAXONOMY = load_taxonomy()
PLAN = SessionPlan((PlanItem("push", "mug", 2), PlanItem("taps", induce="slip"), PlanItem("wipe")))


class Bench:
    """A handler whose clock gains a second with each request."""

    def __init__(self, plan=None, folder=None):
        self.state = SessionState(TAXONOMY, ["wrist"], plan, "op1")
        self.sent = []
        self.now = 0
        self.handler = MarkHandler(self.state, lambda *message: self.sent.append(message))
        if folder:
            self.handler.open(folder)

    def ask(self, request, ago_s=0):
        self.now += S
        return self.handler.receipt(self.handler.submit(request, self.now, ago_s))

    def do(self, script):
        return [self.ask(Mark(*words.split())) for words in script.split(",")][-1]

    def messages(self, topic):
        return [decode(topic.msgtype, data) for name, data in self.sent if name == topic.name]

    @property
    def episodes(self):
        return episodes_of(self.state.marks, 0, 100 * S)

    @property
    def status(self):
        return session_status(self.state, True, "")


def test_every_kind_reaches_the_episode():
    bench = Bench()
    bench.ask(Mark("start", "push", object="wood_box"))
    bench.do("subtask, phase approach, grasp power, primitive push, primitive none, contact free")
    bench.ask(Mark("event", "slip"), ago_s=0.5)
    bench.ask(Mark("failure", "jam", induced=True, text="stuck"))
    bench.do("recovery success, subtask retreat, subtask retreat, end success")
    bench.ask(Mark("failure", "other"), ago_s=2)
    bench.ask(Mark("note", text="noisy"))
    bench.ask(Mark("discard", text="blurred"))
    assert bench.episodes == [
        Episode(
            *(0, S, 13 * S, "push", "success", True, "wood_box"),
            instruction="push the wood box to the goal",
            operator="op1",
            subtasks=(
                LabelledSpan("reach", 2 * S, 11 * S),
                LabelledSpan("retreat", 11 * S, 13 * S),
            ),
            phases=(LabelledSpan("approach", 3 * S, 13 * S),),
            primitives=(LabelledSpan("push", 5 * S, 6 * S),),
            grasp_types=(LabelledSpan("power", 4 * S, 13 * S),),
            contact_states=(LabelledSpan("free", 7 * S, 13 * S),),
            events=(Remark("slip", 7_500_000_000),),
            failures=(Failure("jam", 9 * S, True, True, 10 * S, "stuck"), Failure("other", 12 * S)),
            notes=(Remark("", 15 * S, text="noisy"),),
            discarded=True,
            discard_reason="blurred",
        )
    ]
    assert [Mark.from_message(m) for m in bench.messages(topics.MARKS)] == bench.state.marks


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("start", "Name the task. Valid: pick_place, insert"),
        ("start pusch", "The nearest is 'push'"),
        ("begin", "no kind of mark 'begin'"),
        ("end", "No episode is open"),
        ("start push, end, phase approach", "No episode is open"),
        ("start push, start push", "Episode 0 is still open"),
        ("start push, grasp hook", "Valid: pinch, power, precision, lateral, tool"),
        ("start push, end fine", "Valid: success, failure"),
        ("start push, event bump", "Valid: onset, release, slip, regrasp"),
        ("start push, recovery success", "no failure to recover from"),
        ("start taps, subtask, subtask", "no further subtask"),
        ("start push, discard, discard", "discarded already"),
        ("tare", "Name the channel. Valid: wrist"),
        ("skip", "no plan"),
        ("undo", "nothing to undo"),
    ],
)
def test_a_refusal_says_why_and_leaves_no_mark(script, named):
    bench = Bench()
    with pytest.raises(ContactRigError, match=named):
        bench.do(script)
    assert len(bench.state.marks) == len(bench.messages(topics.MARKS)) == script.count(",")


def test_times_that_cannot_be_are_refused():
    bench = Bench()
    bench.now = 1000 * S
    bench.do("start push")
    for request, ago_s, named in [
        (Mark("end"), 9, "not after the start"),
        (Mark("event", "slip"), 9, "before the start"),
        (Mark("end"), float("nan"), "not nan s"),
        (Mark("end", time_ns=5), 0, "rig's clock"),
        (Mark("end", time_ns=2000 * S), 0, "rig's clock"),
    ]:
        with pytest.raises(ContactRigError, match=named):
            bench.ask(request, ago_s)
    assert "no subtask marks. It has no outcome" in bench.do("end")
    with pytest.raises(ContactRigError, match="before the end of episode 0"):
        bench.ask(Mark("start"), 2)


def test_the_pedal_alone_works_through_a_plan():
    bench, cycle = Bench(PLAN), ", ".join(["advance"] * 4)
    bench.do(f"{cycle}, discard, {cycle}")
    assert bench.status.describe() == "1 kept | plan 2/4: push mug | pedal: start"
    bench.do(f"start open, end failure, {cycle}, advance, failure slip")
    assert bench.status.advance == "end (failure)"
    bench.do("advance, skip")
    assert "the plan is complete" in bench.status.describe()
    assert [(e.plan_item, e.outcome) for e in bench.episodes] == [
        *[(1, "success")] * 2,
        *[(0, "failure"), (1, "success"), (2, "failure")],
    ]
    assert [span.label for span in bench.episodes[0].subtasks] == ["reach", "push", "retreat"]
    assert bench.episodes[-1].failures[0].induced


def test_undo_takes_back_one_press_and_passes_over_what_nodes_marked():
    bench = Bench(PLAN)
    bench.do("advance, end success")
    bench.ask(tare("wrist", by="contact_rig_events"))
    assert bench.do("undo") == "episode 0: undo: end success"
    bench.ask(Mark("flag", "slow", channel="wrist", by="watchdog"))
    assert bench.do("undo") == "episode 0: undo: start push mug"
    assert bench.episodes == [Episode(0, 0, 100 * S)]
    bench.do("advance")
    assert [(e.index, e.flags, e.complete) for e in bench.episodes] == [(0, (), False)]


def test_plain_episode_marks_follow_corrections_and_serve_where_nothing_was_started():
    bench = Bench()
    bench.do("start taps, end success, undo, end success, outcome failure")
    plain = [Episode(0, S, 4 * S, "tap the block with the fingertips", "failure")]
    assert episodes_from_marks(bench.messages(topics.EPISODES), 0, 0) == plain
    assert episodes_of([tare("wrist")], 0, 0, bench.messages(topics.EPISODES)) == plain


REQUESTS = [
    *DIRECT_KEYS.values(),
    Mark("failure", "drop"),
    Mark("subtask", "none"),
    Mark("start", "open"),
]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(REQUESTS), st.sampled_from([0, 0, 2.5])), min_size=25))
def test_any_sequence_gives_ordered_episodes_and_the_state_that_a_restart_finds(requests):
    bench, resumed = Bench(PLAN), Bench(PLAN)
    for request, ago_s in requests:
        with suppress(ContactRigError):
            bench.ask(request, ago_s)
    resumed.state.add(bench.state.marks)
    assert resumed.status == bench.status
    times = [
        time_ns
        for e in bench.episodes
        for time_ns in (
            e.start_ns,
            *(t for s in e.subtasks for t in (s.start_ns, s.end_ns)),
            e.end_ns,
        )
    ]
    assert times == sorted(times)


def test_a_file_cut_at_any_byte_is_read_and_resumed(tmp_path):
    first = Bench(folder=tmp_path)
    first.do("start push, end success")
    first.handler.close()
    whole = (tmp_path / MARK_FILE).read_bytes()
    for size in range(whole.index(b"\n") - 3, len(whole) + 1):
        (tmp_path / MARK_FILE).write_bytes(whole[:size])
        kept = first.state.marks[: whole[:size].count(b"}")]
        assert read_marks(tmp_path) == kept
        assert read_marks(tmp_path, first.messages(topics.MARKS)) == first.state.marks
        resumed = Bench(folder=tmp_path)
        resumed.ask(tare("wrist"))
        resumed.handler.close()
        assert read_marks(tmp_path) == [*kept, resumed.state.marks[-1]]
        assert resumed.state.marks[-1].id == len(kept) + 1


def test_damage_and_a_second_writer_are_errors(tmp_path):
    writer = MarkFile(tmp_path)
    with pytest.raises(BagError, match="Another session node"):
        MarkFile(tmp_path)
    writer.close()
    (tmp_path / MARK_FILE).write_text(
        '{"id": 1, "kind": "note", "new": 1}\n{"id": "2", "kind": ""}\n'
    )
    with pytest.raises(BagError, match=r"marks.jsonl:2: this line is damaged"):
        read_marks(tmp_path)


def test_a_mark_that_cannot_be_synced_is_refused(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    bench = Bench(folder=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(BagError, match="No space left"):
        patch.setattr(os, "fsync", full)
        bench.do("start push")
    assert read_marks(tmp_path) == bench.sent == []
    bench.do("start open")
    bench.handler.close()
    assert [(mark.id, mark.label) for mark in read_marks(tmp_path)] == [(1, "open")]


def test_a_menu_is_timed_by_its_first_key_and_never_swallows_the_pedal():
    keymap, status = Keymap(lambda _: None), Bench().status
    presses = [keymap.press(key, at_s, status) for at_s, key in enumerate("i2f t31 y")]
    assert list(filter(None, presses)) == [
        (Mark("failure", "drop", induced=True), 0),
        (Mark("advance"), 3),
        (Mark("advance", "push", object="wood_box"), 7),
        (Mark("outcome", "success"), 8),
    ]


def test_a_chosen_task_outlives_an_undone_start_and_the_pedal_answers_no_menu():
    keymap, status = Keymap(lambda _: None), Bench().status
    presses = [keymap.press(key, 0, status) for key in "t3bu "]
    assert [press.request for press in filter(None, presses)] == [
        Mark("advance", "push"),
        Mark("undo"),
        Mark("advance", "push"),
    ]
    assert keymap.press(" ", 0, replace(status, episode=status.episode + 1)).request == Mark(
        "advance"
    )


def test_with_caps_lock_on_the_pedal_still_cancels_a_menu_and_advances():
    keymap, status = Keymap(lambda _: None), Bench().status
    assert keymap.press("F", 0, status) is None
    assert keymap.press("B", 1, status) == (Mark("advance"), 1)
