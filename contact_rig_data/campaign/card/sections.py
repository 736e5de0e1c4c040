"""The card's sections, each as paragraphs of Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from contact_rig_data.campaign.card.markdown import NOT_MEASURED, listing, plain, spread, table
from contact_rig_data.campaign.card.sensors import Sensor
from contact_rig_data.campaign.card.source import CardSource
from contact_rig_data.campaign.licences import find_licence
from contact_rig_data.campaign.settings import SPLITS
from contact_rig_data.campaign.tally import AXES, Tally

Sources = Sequence[CardSource]


def _channels(sources: Sources) -> dict[tuple[str, str, str], list[Sensor]]:
    channels: dict[tuple[str, str, str], list[Sensor]] = {}
    for sensor in (sensor for source in sources for sensor in source.sensors):
        channels.setdefault((sensor.name, sensor.kind, sensor.model), []).append(sensor)
    return channels


def sensors(sources: Sources) -> Iterator[str]:
    """Kinds, models, measured rates and latencies."""
    head = "Channel", "Kind", "Model", "Measured rate (Hz)", "Mean rate (Hz)", "Latency (ms)"
    rows = []
    for (name, kind, model), some in _channels(sources).items():
        rows.append((name, kind, model or "not stated", *_rates(some), _latency(some)))
    yield table(head, rows)
    yield (
        "A range is over recordings. The measured rate comes from two seconds of samples. The mean "
        "rate is all samples over the time that the sensors ran, so gaps lower it. Each latency "
        "that is given has been removed from its channel's times; other channels keep their stamps."
    )


def _rates(some: Sequence[Sensor]) -> tuple[str, str]:
    """The measured and the mean rate."""
    steady = [sensor for sensor in some if not sensor.may_pause]
    if not steady:
        return "no fixed rate", "no fixed rate"
    return spread([s.rate_hz for s in steady], ".1f"), spread([s.mean_hz for s in steady], ".1f")


def _latency(some: Sequence[Sensor]) -> str:
    if some[0].spec.is_command and not any(sensor.latency_ms for sensor in some):
        return "none: a command"
    text = spread([s.latency_ms if s.latency_measured else None for s in some], ".2f")
    if sigmas := [s.latency_sigma_ms for s in some if s.latency_measured and s.latency_sigma_ms]:
        text += f", sigma {max(sigmas):g}"
    declared = [s.latency_ms for s in some if s.latency_ms and not s.latency_measured]
    return text + f"; declared as {spread(declared, '.2f')}" * bool(declared)


def drift(sources: Sources) -> Iterator[str]:
    """Of the sensors' zeros, and of device clocks."""
    rows = []
    for (name, _, _), some in _channels(sources).items():
        for quantity in dict.fromkeys(key for sensor in some for key in sensor.drift):
            rows.append((name, quantity, spread([s.drift.get(quantity) for s in some], ".2g")))
        zeroed = some[0].spec.is_touch
        if zeroed and not any(sensor.drift for sensor in some):
            rows.append((name, "zero", NOT_MEASURED))
        if any(sensor.clock_ppm is not None for sensor in some):
            rows.append((name, "device clock (ppm)", spread([s.clock_ppm for s in some], ".0f")))
    if not rows:
        yield f"Drift was {NOT_MEASURED}."
        return
    yield table(("Channel", "Quantity", "Drift"), rows)
    yield (
        "A zero's drift is its change from the start of a recording to the end. It is measured "
        "only if the sensor was at rest at both, and not tared between."
    )


def coverage(tally: Tally) -> Iterator[str]:
    """The grid, and the other axes."""
    if tally.cells:
        shapes = list(tally.axes["geometry"])
        rows = [[m, *(tally.cells[m, g] for g in shapes)] for m in tally.axes["material"]]
        yield table(("Episodes", *shapes), rows)
    lines = []
    for axis in AXES[2:]:
        counts = listing(f"{label} {count}" for label, count in tally.axes[axis].items() if count)
        lines.append((axis.replace("_", " ").capitalize(), counts or "-", tally.unlabelled[axis]))
    yield table(("Axis", "Episodes by label", "Without a label"), lines)


def splits(sources: Sources) -> Iterator[str]:
    """Their sizes, and what is held out."""
    sizes = Counter(split for source in sources for split in source.splits)
    if not sizes:
        yield "No splits were assigned, so every episode is in train."
        return
    loose = sum(len(source.episodes) for source in sources if not source.splits)
    yield table(("Split", "Episodes"), [(s, sizes[s] + loose * (s == "train")) for s in SPLITS])
    if loose:
        yield f"{loose} episode(s) belong to no campaign with splits, and are in train."
    for axis in sorted({source.hold_out for source in sources} - {"none"}):
        yield f"The splits hold out whole {axis}s."


def agreement(sources: Sources) -> Iterator[str]:
    """Between the reviewers of each recording."""
    reviewed = sum(source.reviewers > 0 for source in sources)
    yield f"{reviewed} of {len(sources)} recording(s) were reviewed."
    names = dict.fromkeys(name for source in sources for name in source.agreement)
    if not names:
        yield f"Agreement was {NOT_MEASURED}: no recording has comparable labels of two reviewers."
        return
    rows = [(name, spread([s.agreement.get(name) for s in sources], ".2f")) for name in names]
    yield table(("Agreement", "Over recordings"), rows)


def consent(sources: Sources, withdrawn: int) -> Iterator[str]:
    """Consent and licence. No reference to a form is published."""
    total = sum(len(source.episodes) for source in sources)
    covered = [episode for source in sources if source.consent for episode in source.episodes]
    hosts = {name for episode in covered for name in episode.operators[-1:]}
    given = sum(hosts.issuperset(episode.operators) for episode in covered)  # Not for a guest.
    simulated = all(source.origin == "simulation" for source in sources)
    yield (
        f"Consent is on record for {given} of {total} episodes"
        + ", all of which are simulated" * simulated
        + f". {withdrawn} episode(s) were left out because consent was withdrawn."
    )
    counts: Counter[str] = Counter()
    for source in sources:
        counts.update(dict.fromkeys(source.licences or [""], len(source.episodes)))
    yield table(
        ("Licence", "Episodes", "Terms"),
        [(n or "not stated", counts[n], _terms(n)) for n in counts],
    )


def _terms(name: str) -> str:
    licence = find_licence(name)
    return licence.terms if licence else "unknown"


def remarks(texts: Sequence[str]) -> list[str]:
    """The campaign's own words, once each."""
    return [plain(text) for text in dict.fromkeys(texts) if text]
