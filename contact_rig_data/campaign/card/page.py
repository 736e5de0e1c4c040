"""The text of the dataset card: Hugging Face's front matter, a summary, and the sections.

``card_text`` lays out the page, and the functions after it follow in the page's order. Each
section's function yields its paragraphs and tables as Markdown. The card claims nothing that it
does not know: that reads "not measured" or "not stated".
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from contact_rig import __version__
from contact_rig_data.campaign.campaign_file import SPLITS
from contact_rig_data.campaign.card.biases import find_biases
from contact_rig_data.campaign.card.markdown import bullets, escaped, listing, table
from contact_rig_data.campaign.card.source import CardSource, SensorFigures
from contact_rig_data.campaign.licences import find_licence
from contact_rig_data.campaign.tally import AXES, GRID_AXES, LabelTally

_NOT_MEASURED = "not measured"
_NOT_STATED = "not stated"

_ORIGIN_WORDS = {
    "simulation": "simulated",
    "live": "recorded on a rig",
    "replay": "recorded from a replayed bag",
    "import": "imported from other files",
}
_FEEDBACK_WORDS = {True: " with force feedback", False: " without force feedback", None: ""}

# The Hugging Face Hub's size categories, each under the number of frames at which it ends.
_SIZE_CATEGORIES = {
    10**3: "n<1K",
    10**4: "1K<n<10K",
    10**5: "10K<n<100K",
    10**6: "100K<n<1M",
    10**7: "1M<n<10M",
    10**8: "10M<n<100M",
    10**9: "100M<n<1B",
}
# From this length on, a duration is easier to read in minutes. Chosen by judgement.
_IN_MINUTES_FROM_S = 120


def card_text(
    all_sources: Sequence[CardSource],
    name: str,
    format_name: str,
    fps: float | None,
    frames: int | None,
) -> str:
    """Return the text of a dataset's ``README.md``.

    Args:
        all_sources: Every recording of the export, including those that gave no episode.
        name: The title, unless a campaign has a name. The latest campaign's name is used.
        format_name: The dataset's format, such as ``lerobot``.
        fps: Its frame rate, if it has one.
        frames: How many frames it has in all, if that is known.
    """
    sources = [source for source in all_sources if source.episodes]
    episodes = [episode for source in sources for episode in source.episodes]
    tally = LabelTally.of(episodes, (source.vocabulary for source in sources))
    title = next((source.campaign for source in reversed(sources) if source.campaign), name)
    descriptions = dict.fromkeys(source.description for source in sources)

    # An episode that was once left out may have been appended since, after consent was restored.
    withdrawn = {(source.session, index) for source in all_sources for index in source.withdrawn}
    withdrawn -= {episode.key for episode in episodes}

    sections = {
        "Sensors": _sensors_section(sources),
        "Drift": _drift_section(sources),
        "Coverage": _coverage_section(tally),
        "Splits": _splits_section(sources),
        "Label agreement": _agreement_section(sources),
        "Known biases": _biases_section(sources, tally),
        "Consent and licence": _consent_section(sources, len(withdrawn)),
    }
    blocks = [_front_matter(sources, title, format_name, frames), f"# {escaped(title)}"]
    blocks += [escaped(description) for description in descriptions if description]
    blocks.append(_summary_table(sources, format_name, fps, frames))
    for heading, paragraphs in sections.items():
        blocks += [f"## {heading}", *paragraphs]
    blocks.append(f"This card was made from the data by contact_rig {__version__}.")
    return "\n\n".join(blocks)


def _front_matter(
    sources: Sequence[CardSource], title: str, format_name: str, frames: int | None
) -> str:
    """Return the YAML block from which the Hugging Face Hub takes a dataset's metadata."""
    is_lerobot = format_name.lower().startswith("lerobot")
    licence_names = {name for source in sources for name in source.licences or [""]}
    licences = sorted({_hub_licence(name) for name in licence_names}) or ["unknown"]
    fields: dict[str, Any] = {
        "pretty_name": title,
        "license": licences[0] if len(licences) == 1 else licences,
        "task_categories": ["robotics"],
        "tags": ["contact_rig", "LeRobot" if is_lerobot else format_name, *_content_tags(sources)],
    }
    if frames and frames < max(_SIZE_CATEGORIES):
        size_limit = min(limit for limit in _SIZE_CATEGORIES if frames < limit)
        fields["size_categories"] = [_SIZE_CATEGORIES[size_limit]]
    if is_lerobot:
        # LeRobot's files mix the splits, so the Hub must not call them train if there are any.
        split = "frames" if any(source.splits for source in sources) else "train"
        files = [{"split": split, "path": "data/*/*.parquet"}]
        fields["configs"] = [{"config_name": "default", "data_files": files}]
    lines = [f"{key}: {_yaml_value(value)}" for key, value in fields.items()]
    return "\n".join(["---", *lines, "---"])


def _content_tags(sources: Sequence[CardSource]) -> Iterator[str]:
    specs = [sensor.spec for source in sources for sensor in source.sensors]
    touch_subjects = {spec.subject for spec in specs if spec.is_touch}
    if touch_subjects - {"fingertip"}:
        yield "force-torque"
    if "fingertip" in touch_subjects:
        yield "tactile"
    if any(source.origin == "simulation" for source in sources):
        yield "simulation"


def _hub_licence(name: str) -> str:
    if not name:
        return "unknown"
    licence = find_licence(name)
    return licence.hub_name if licence else "other"


def _yaml_value(value: object) -> str:
    """Return a value as one line of YAML.

    JSON is YAML, except for its escapes of characters beyond 16 bits. So characters are written as
    they are, and a space stands for each one that cannot be printed.
    """
    text = json.dumps(value, ensure_ascii=False)
    return "".join(character if character.isprintable() else " " for character in text)


def _summary_table(
    sources: Sequence[CardSource], format_name: str, fps: float | None, frames: int | None
) -> str:
    episodes = [episode for source in sources for episode in source.episodes]
    seconds = sum(episode.seconds for episode in episodes)
    duration = f"{seconds / 60:.1f} min" if seconds >= _IN_MINUTES_FROM_S else f"{seconds:.1f} s"
    origins: Counter[str] = Counter()
    for source in sources:
        origins[_ORIGIN_WORDS.get(source.origin, _NOT_STATED)] += len(source.episodes)
    methods = Counter(
        (episode.method or _NOT_STATED) + _FEEDBACK_WORDS[episode.force_feedback]
        for episode in episodes
    )

    rows: list[tuple[str, object]] = [
        ("Episodes", len(episodes)),
        ("Recordings", len({source.session for source in sources})),
        ("Duration", duration),
    ]
    if frames is not None:
        rows.append(("Frames", frames))
    if fps is not None:
        rows.append(("Frame rate", f"{fps:g} Hz"))
    rows.append(("Origin of episodes", _with_counts(origins)))
    rows.append(("Capture method", _with_counts(methods)))
    return table(("Format", format_name), rows)


def _with_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{text} ({count})" for text, count in counts.items())


def _sensors_section(sources: Sequence[CardSource]) -> Iterator[str]:
    """Describe each channel's kind, model, measured rates and latency."""
    rows = []
    for figures in _figures_by_channel(sources):
        first = figures[0]
        rate, mean_rate = _rate_cells(figures)
        model = first.model or _NOT_STATED
        rows.append((first.name, first.kind, model, rate, mean_rate, _latency_cell(figures)))
    head = ("Channel", "Kind", "Model", "Measured rate (Hz)", "Mean rate (Hz)", "Latency (ms)")
    yield table(head, rows)
    yield (
        "A range is over recordings. The measured rate comes from two seconds of samples. The mean "
        "rate is all samples over the time that the sensors ran, so gaps lower it. Each latency "
        "that is given has been removed from its channel's times; other channels keep their stamps."
    )


def _figures_by_channel(sources: Sequence[CardSource]) -> Iterable[list[SensorFigures]]:
    """Return each channel's figures in every recording. Name, kind and model make a channel."""
    channels: dict[tuple[str, str, str], list[SensorFigures]] = {}
    for source in sources:
        for sensor in source.sensors:
            channels.setdefault((sensor.name, sensor.kind, sensor.model), []).append(sensor)
    return channels.values()


def _rate_cells(figures: Sequence[SensorFigures]) -> tuple[str, str]:
    """Describe one channel's measured rate and its mean rate."""
    steady = [each for each in figures if not each.may_pause]
    if not steady:
        return "no fixed rate", "no fixed rate"
    rate = _range_text([each.rate_hz for each in steady], ".1f")
    mean_rate = _range_text([each.mean_hz for each in steady], ".1f")
    return rate, mean_rate


def _latency_cell(figures: Sequence[SensorFigures]) -> str:
    """Describe one channel's latency, and tell what was measured from what was only declared."""
    if figures[0].spec.is_command and not any(each.latency_ms for each in figures):
        return "none: a command"
    measured_ms = [each.latency_ms if each.latency_measured else None for each in figures]
    text = _range_text(measured_ms, ".2f")
    sigmas_ms = [
        each.latency_sigma_ms for each in figures if each.latency_measured and each.latency_sigma_ms
    ]
    if sigmas_ms:
        text += f", sigma {max(sigmas_ms):g}"
    declared_ms = [
        each.latency_ms for each in figures if each.latency_ms and not each.latency_measured
    ]
    if declared_ms:
        text += f"; declared as {_range_text(declared_ms, '.2f')}"
    return text


def _drift_section(sources: Sequence[CardSource]) -> Iterator[str]:
    """Describe the drift of the sensors' zeros, and of device clocks."""
    rows = []
    for figures in _figures_by_channel(sources):
        name = figures[0].name
        quantities = dict.fromkeys(quantity for each in figures for quantity in each.drift)
        for quantity in quantities:
            drifts = [each.drift.get(quantity) for each in figures]
            rows.append((name, quantity, _range_text(drifts, ".2g")))
        if figures[0].spec.is_touch and not quantities:
            rows.append((name, "zero", _NOT_MEASURED))
        clock_drifts_ppm = [each.clock_ppm for each in figures]
        if any(ppm is not None for ppm in clock_drifts_ppm):
            rows.append((name, "device clock (ppm)", _range_text(clock_drifts_ppm, ".0f")))
    if not rows:
        yield f"Drift was {_NOT_MEASURED}."
        return
    yield table(("Channel", "Quantity", "Drift"), rows)
    yield (
        "A zero's drift is its change from the start of a recording to the end. It is measured "
        "only if the sensor was at rest at both, and not tared between."
    )


def _coverage_section(tally: LabelTally) -> Iterator[str]:
    """Show the grid of material and geometry, and the counts on the other axes."""
    if tally.cells:
        geometries = list(tally.axes["geometry"])
        grid = [
            [material, *(tally.cells[material, geometry] for geometry in geometries)]
            for material in tally.axes["material"]
        ]
        yield table(("Episodes", *geometries), grid)
    rows = []
    for axis in AXES:
        if axis in GRID_AXES:
            continue
        counts = listing(f"{label} {count}" for label, count in tally.axes[axis].items() if count)
        rows.append((axis.replace("_", " ").capitalize(), counts or "-", tally.unlabelled[axis]))
    yield table(("Axis", "Episodes by label", "Without a label"), rows)


def _splits_section(sources: Sequence[CardSource]) -> Iterator[str]:
    """Give the sizes of the splits, and what they hold out."""
    sizes = Counter(split for source in sources for split in source.splits)
    if not sizes:
        yield "No splits were assigned, so every episode is in train."
        return
    unassigned = sum(len(source.episodes) for source in sources if not source.splits)
    sizes["train"] += unassigned
    yield table(("Split", "Episodes"), [(split, sizes[split]) for split in SPLITS])
    if unassigned:
        yield f"{unassigned} episode(s) belong to no campaign with splits, and are in train."
    for axis in sorted({source.hold_out for source in sources} - {"none"}):
        yield f"The splits hold out whole {axis}s."


def _agreement_section(sources: Sequence[CardSource]) -> Iterator[str]:
    """How well the reviewers of each recording agree."""
    reviewed = sum(source.reviewers > 0 for source in sources)
    yield f"{reviewed} of {len(sources)} recording(s) were reviewed."
    names = dict.fromkeys(name for source in sources for name in source.agreement)
    if not names:
        yield f"Agreement was {_NOT_MEASURED}: no recording has comparable labels of two reviewers."
        return
    rows = []
    for name in names:
        values = [source.agreement.get(name) for source in sources]
        rows.append((name, _range_text(values, ".2f")))
    yield table(("Agreement", "Over recordings"), rows)


def _biases_section(sources: Sequence[CardSource], tally: LabelTally) -> Iterator[str]:
    """List the biases that the data shows, and then those that the campaign files state."""
    sentences = list(find_biases(sources, tally))
    stated = dict.fromkeys(text for source in sources for text in source.known_biases)
    sentences += [f"Stated by the authors: {text}" for text in stated]
    yield bullets(sentences) or "None was found in the labels."


def _consent_section(sources: Sequence[CardSource], withdrawn: int) -> Iterator[str]:
    """How many episodes have consent, how many were ``withdrawn``, and the licences."""
    total = sum(len(source.episodes) for source in sources)
    text = f"Consent is on record for {_episodes_with_consent(sources)} of {total} episodes"
    if all(source.origin == "simulation" for source in sources):
        text += ", all of which are simulated"
    yield f"{text}. {withdrawn} episode(s) were left out because consent was withdrawn."

    episodes_by_licence: Counter[str] = Counter()
    for source in sources:
        for name in source.licences or [""]:
            episodes_by_licence[name] += len(source.episodes)
    rows = []
    for name, episodes in episodes_by_licence.items():
        licence = find_licence(name)
        rows.append((name or _NOT_STATED, episodes, licence.terms if licence else "unknown"))
    yield table(("Licence", "Episodes", "Terms"), rows)


def _episodes_with_consent(sources: Sequence[CardSource]) -> int:
    """Count the episodes for all of whose operators consent is on record.

    A session's reference speaks for its own operator, who comes after any guest in ``operators``.
    A guest needs a session of their own that has one.
    """
    referred = [episode for source in sources if source.consent for episode in source.episodes]
    consenting = {episode.operators[-1] for episode in referred if episode.operators}
    return sum(consenting.issuperset(episode.operators) for episode in referred)


def _range_text(values: Sequence[float | None], format_spec: str) -> str:
    """Describe a figure's range over recordings, and say in how many of them it is None."""
    known = [value for value in values if value is not None]
    if not known:
        return _NOT_MEASURED
    lowest = format(min(known), format_spec)
    highest = format(max(known), format_spec)
    text = lowest if lowest == highest else f"{lowest} to {highest}"
    if unknown := len(values) - len(known):
        text += f" ({_NOT_MEASURED} in {unknown} of {len(values)})"
    return text
