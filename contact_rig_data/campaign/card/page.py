"""The card as a whole: Hugging Face's front matter, a summary, and the sections."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from contact_rig import __version__
from contact_rig_data.campaign.card import sections
from contact_rig_data.campaign.card.biases import biases
from contact_rig_data.campaign.card.markdown import bullets, plain, table
from contact_rig_data.campaign.card.source import CardSource
from contact_rig_data.campaign.licences import find_licence
from contact_rig_data.campaign.tally import Tally

_ORIGINS = {
    "simulation": "simulated",
    "live": "recorded on a rig",
    "replay": "recorded from a replayed bag",
    "import": "imported from other files",
}
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B")


def page(
    every: Sequence[CardSource],
    name: str,
    format_name: str,
    fps: float | None,
    frames: int | None,
) -> str:
    """The text of ``README.md``. The arguments are those of ``DatasetCard.write``."""
    sources = [source for source in every if source.episodes]
    episodes = [episode for source in sources for episode in source.episodes]
    tally = Tally.of(episodes, (source.vocabulary for source in sources))
    title = next((source.campaign for source in reversed(sources) if source.campaign), name)
    gone = {(s.session, index) for s in every for index in s.withdrawn} - {e.key for e in episodes}
    stated = dict.fromkeys(text for source in sources for text in source.known_biases)
    found = [*biases(sources, tally), *(f"Stated by the authors: {text}" for text in stated)]
    parts: dict[str, Iterable[str]] = {
        "Sensors": sections.sensors(sources),
        "Drift": sections.drift(sources),
        "Coverage": sections.coverage(tally),
        "Splits": sections.splits(sources),
        "Label agreement": sections.agreement(sources),
        "Known biases": [bullets(found) or "None was found in the labels."],
        "Consent and licence": sections.consent(sources, len(gone)),
    }
    blocks = [
        _front_matter(sources, title, format_name, frames),
        f"# {plain(title)}",
        *sections.remarks([source.description for source in sources]),
        _summary(sources, format_name, fps, frames),
        *(block for heading, body in parts.items() for block in (f"## {heading}", *body)),
        f"This card was made from the data by contact_rig {__version__}.",
    ]
    return "\n\n".join(blocks)


def _summary(
    sources: Sequence[CardSource], format_name: str, fps: float | None, frames: int | None
) -> str:
    episodes = [episode for source in sources for episode in source.episodes]
    origins = Counter(_ORIGINS.get(s.origin, "not stated") for s in sources for _ in s.episodes)
    feedback = {True: " with force feedback", False: " without force feedback", None: ""}
    methods = Counter((e.method or "not stated") + feedback[e.force_feedback] for e in episodes)
    seconds = sum(episode.seconds for episode in episodes)
    rows = {
        "Episodes": len(episodes),
        "Recordings": len({source.session for source in sources}),
        "Duration": f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s",
        "Frames": frames,
        "Frame rate": fps and f"{fps:g} Hz",
        "Origin of episodes": ", ".join(f"{text} ({n})" for text, n in origins.items()),
        "Capture method": ", ".join(f"{text} ({n})" for text, n in methods.items()),
    }
    return table(("Format", format_name), [row for row in rows.items() if row[1] is not None])


def _front_matter(
    sources: Sequence[CardSource],
    title: str,
    format_name: str,
    frames: int | None,
) -> str:
    specs = {sensor.spec for source in sources for sensor in source.sensors}
    touched = {spec.subject for spec in specs if spec.is_touch}
    is_lerobot = format_name.lower().startswith("lerobot")
    tags = {
        "contact_rig": True,
        "LeRobot" if is_lerobot else format_name: True,
        "force-torque": bool(touched - {"fingertip"}),
        "tactile": "fingertip" in touched,
        "simulation": any(source.origin == "simulation" for source in sources),
    }
    names = (name for source in sources for name in source.licences or [""])
    licences = sorted({_hub_name(name) for name in names}) or ["unknown"]
    fields: dict[str, Any] = {
        "pretty_name": title,
        "license": licences[0] if len(licences) == 1 else licences,
        "task_categories": ["robotics"],
        "tags": [tag for tag, applies in tags.items() if applies],
    }
    if frames and frames < 10**9:
        fields["size_categories"] = [_SIZES[max(0, len(str(frames)) - 3)]]
    if is_lerobot:  # Its files mix the splits, so the Hub must not call them train.
        split = "frames" if any(source.splits for source in sources) else "train"
        files = [{"split": split, "path": "data/*/*.parquet"}]
        fields["configs"] = [{"config_name": "default", "data_files": files}]
    lines = (f"{key}: {_flow(value)}" for key, value in fields.items())
    return "\n".join(("---", *lines, "---"))


def _flow(value: object) -> str:
    """JSON is YAML, but for its escapes of characters beyond 16 bits."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else " " for c in text)


def _hub_name(name: str) -> str:
    licence = find_licence(name)
    return licence.hub if licence else "other" if name else "unknown"
