"""The short cuts give exactly what a whole read gives."""

from contextlib import closing

import labelled
import numpy as np
import pytest
from builders import MS, T0, WRENCH, wrench, write_bag

from contact_rig import topics
from contact_rig.rig import parse_rig
from contact_rig_data.labels import MarkFile
from contact_rig_data.recording import Recording, device_clocks
from contact_rig_sync.clocks import ClockFitter

RIG = parse_rig("{name: x, channels: {wrist: {kind: wrench, topic: /wrench, clock: device}}}")


def _bag(folder, early_ns):
    """A drifting clock that steps back at 12 s and forward at 21 s, and rests from 30 s to 36 s."""
    times = np.array([ms for ms in range(0, 40_000, 25) if not 30_000 < ms < 36_000]) * MS
    stamps = 900_000 * MS + times + times // 5000
    stamps += -1500 * MS * (times > 12_000 * MS) + 60_000 * MS * (times > 21_000 * MS)
    arrivals = T0 + times + np.random.default_rng(0).integers(0, 2 * MS, len(times))
    streams = {
        "/wrench": (WRENCH, [(int(t), wrench(s)) for t, s in zip(arrivals, stamps, strict=True)])
    }
    fitter = ClockFitter("wrist")
    maps = [
        (max(T0, int(arrivals[i]) - early_ns), piece.encode())
        for i in range(len(times))
        for piece in fitter.push(stamps[i : i + 1], arrivals[i : i + 1])
    ]
    streams[topics.CLOCK_MAPS.name] = topics.CLOCK_MAPS.msgtype, maps
    return write_bag(folder / "mapped", streams)


def _spans_searched_for_mappings(recording, monkeypatch):
    """A list that gains the span of each read of the clock mappings; None for the whole bag."""
    spans = []
    messages = recording.reader.messages

    def watched(names=None, span=None):
        if topics.CLOCK_MAPS.name in names:
            spans.append(span)
        return messages(names, span)

    monkeypatch.setattr(recording.reader, "messages", watched)
    return spans


@pytest.mark.parametrize("early_ms", [0, 1200, 8000])
def test_every_span_has_the_times_of_a_whole_read(tmp_path, monkeypatch, early_ms):
    monkeypatch.setattr(device_clocks, "MIN_PIECES_FOR_NEARBY", 0)
    bag = _bag(tmp_path, early_ms * MS)
    plain, quick = Recording(bag, RIG), Recording(bag, RIG)
    plain_spans = _spans_searched_for_mappings(plain, monkeypatch)
    quick_spans = _spans_searched_for_mappings(quick, monkeypatch)
    whole = plain.read("wrist")
    for first_ms in range(0, 40_000, 700):
        span = T0 + first_ms * MS, T0 + (first_ms + 1500) * MS
        inside = (whole.receive_ns >= span[0]) & (whole.receive_ns <= span[1])
        part = quick.read_all(span=span, nearby_clocks=True)["wrist"]
        assert part.time_ns.tolist() == whole.time_ns[inside].tolist(), first_ms
    assert None in plain_spans
    assert early_ms or None not in quick_spans, "the short cut was not taken"


@pytest.mark.parametrize("kept", [slice(None), slice(5), slice(1, None), slice(0)])
def test_episodes_come_from_the_label_file_only_if_it_is_whole(tmp_path, monkeypatch, kept):
    recording, read = labelled.write(tmp_path / "session"), []
    with closing(MarkFile(recording.path)) as file:
        file.append(recording.marks()[kept])
    quick = Recording(recording.path)
    monkeypatch.setattr(quick, "decoded", lambda t: read.append(t) or recording.decoded(t))
    assert quick.episodes(trust_label_file=True) == recording.episodes()
    assert bool(read) == (kept != slice(None))
