import json

import numpy as np
import pytest
from builders import MS, T0, WRENCH, press_bag, wrench
from campaign_builders import make_session
from ruamel.yaml import YAML

from contact_rig.errors import ConfigError
from contact_rig.messages.message import Message
from contact_rig.topics import Topic
from contact_rig_data.campaign import DatasetCard, admit, describe_source
from contact_rig_data.labels import Review
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session


def card_of(folder, *paths):
    card = DatasetCard()
    for recording in map(Recording, paths):
        card.add(describe_source(recording, admit(recording, recording.episodes()), None))
    card.write(folder, "set", "hdf5", 30, 4500)
    return read_card(folder)


def read_card(folder):
    _, front, body = (folder / "README.md").read_text().split("---\n", 2)
    return YAML(typ="safe").load(front), body


def test_a_bare_bag_claims_nothing(tmp_path):
    front, body = card_of(tmp_path, press_bag(tmp_path / "bag"))
    assert (front["license"], front["size_categories"]) == ("unknown", ["1K<n<10K"])
    assert "| wrench | not stated | 500.0 | 500.0 | not measured |" in body
    for text in (
        "zero | not measured",
        "Agreement was not measured",
        "record for 0 of 1",
        "| Origin of episodes | not stated",
    ):
        assert text in body


def test_rates_and_drift_are_measured_and_a_declared_latency_is_called_so(cli, tmp_path):
    pytest.importorskip("h5py")
    rig = "name: r\nchannels: {w: {kind: wrench, topic: /w, rate_hz: 1000, latency_ms: 3}}"
    values = np.random.default_rng(0).normal(0, 0.005, (2000, 6))
    values[:, 0] += 0.2 * np.clip(np.linspace(-0.5, 1.5, 2000), 0, 1)
    rows = [
        Message("/w", t, wrench(t, v))
        for t, v in zip(range(T0, T0 + 10**12, 5 * MS), values, strict=False)
    ]
    write_session(tmp_path / "a", rig, [Topic("/w", WRENCH)], rows, "simulation")
    out = tmp_path / "set"
    words = (
        "--format=hdf5",
        "--out",
        out,
        "--jobs=1",
        "--keep-faulty",
    )  # Its rate is not as declared.
    assert cli("export", tmp_path / "a", *words).status == 0
    front, body = read_card(out)
    assert "| 200.0 | 200.0 | not measured; declared as 3.00 |" in body
    assert "| w | force (N) | 0.2 |" in body
    assert "simulation" in front["tags"] and "1 of 1 episodes are simulated" in body


def test_agreement_between_reviewers(tmp_path):
    recording = Recording(make_session(tmp_path / "a", [{}]))
    start_ns = recording.episodes()[0].start_ns
    for name, times in {"rev_1": (300, 600), "rev_2": (320,)}.items():
        review = Review(recording, name, blind=True)
        for ms in times:
            review.add("onset", start_ns + ms * MS)
    assert "| Event F1 within 100 ms, blind | 0.67 |" in card_of(tmp_path, tmp_path / "a")[1]


def test_licences_biases_and_privacy(tmp_path):
    one = make_session(tmp_path / "a", [{}] * 4, capture="licence: ODbL-1.0", consent="secret-form")
    other = make_session(tmp_path / "b", [{"object": "mug"}], "op_02", "licence: Lab-1", consent="")
    front, body = card_of(tmp_path, one, other)
    assert front["license"] == ["odbl", "other"]
    for text in (
        "| Lab-1 | 1 | unknown |",
        "record for 4 of 5",
        "4 of 5 episodes have the same object: wood_box",
    ):
        assert text in body
    published = body + (tmp_path / "card_facts.json").read_text()
    assert "secret-form" not in published and str(tmp_path) not in published


def test_a_sessions_consent_does_not_speak_for_a_guest(tmp_path):
    one = make_session(tmp_path / "a", [{}, {"by": "op_02"}, {"by": "op_03"}])
    other = make_session(tmp_path / "b", [{}], "op_02")
    assert "on record for 3 of 4 episodes." in card_of(tmp_path, one, other)[1]


def test_damaged_facts_are_refused_before_an_append_begins(tmp_path):
    card_of(tmp_path, make_session(tmp_path / "a", [{}]))
    file = tmp_path / "card_facts.json"
    file.write_text(file.read_text().replace('"drift": {}', '"drift": 3'))
    with pytest.raises(ConfigError, match="cannot be continued"):
        DatasetCard(tmp_path)


@pytest.mark.parametrize("text", ['<b>x</b> | [a](b) "q": #1 😀', "two\n---\nlines"])
def test_users_text_stays_text(tmp_path, text):
    quoted = json.dumps(text, ensure_ascii=False)
    (tmp_path / "campaign.yaml").write_text(f"name: {quoted}\nknown_biases: [{quoted}]", "utf-8")
    front, body = card_of(tmp_path, make_session(tmp_path / "a", [{"by": text}]))
    assert front["pretty_name"] == text
    assert not any(markup in body for markup in ("<b>", "[a](b)", "> |", "\n---\n"))


def test_users_text_becomes_no_numbered_list_and_no_link(tmp_path):
    (tmp_path / "campaign.yaml").write_text("description: 2026. See www.example.org for 1.5 more.")
    _, body = card_of(tmp_path, make_session(tmp_path / "a", [{}]))
    assert r"2026\. See www\.example.org for 1.5 more." in body.splitlines()
