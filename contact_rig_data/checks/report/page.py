"""The report's sections."""

from collections import Counter
from collections.abc import Sequence

from contact_rig import __version__
from contact_rig.episodes import Episode
from contact_rig.units import MILLISECOND
from contact_rig.wording import counted
from contact_rig_data.checks.finding import Finding, duration
from contact_rig_data.checks.lineup import edges
from contact_rig_data.checks.report.lanes import Lanes
from contact_rig_data.checks.report.markup import Html, badge, join, table, tag
from contact_rig_data.checks.report.offsets import offsets_plot
from contact_rig_data.checks.report.style import STYLE
from contact_rig_data.checks.result import Result
from contact_rig_data.checks.summary import cures

_MOST_PLOTTED = 40
_CLOSE_UP_NS = 250 * MILLISECOND
_DELAY_FIGURES = ("delay_ms", "delay_sigma_ms")
_HEAD = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
_LEGEND = (
    "Blue shading is contact, and red and amber mark findings. ▼ onset, ▲ release, ◆ slip, "
    "● regrasp. Each channel has its own scale, shown on the right."
)


def render(result: Result) -> str:
    """The whole page."""
    name = result.path.resolve().name
    head = tag("head", Html(_HEAD), tag("title", f"Check of {name}"), tag("style", Html(STYLE)))
    parts = [_summary(result, name), _findings(result), _cures(result), _episodes(result)]
    if result.tracks:
        parts += [_alignment(result), _commands(result), _channels(result), *_plots(result)]
    return "<!doctype html>\n" + tag("html", head, tag("body", tag("main", *parts)), lang="en")


def tally(findings: Sequence[Finding]) -> str:
    """How many findings there are of each sort."""
    count = Counter(finding.label for finding in findings)
    errors, warnings = counted(count["error"], "error"), counted(count["warning"], "warning")
    return f"{errors}, {warnings}, {count['unverified']} not verified"


def _summary(result: Result, name: str) -> Html:
    context = result.context
    origin = "as recorded" if context.contacts.recorded else "proposed for this check"
    facts = (
        f"Rig {context.rig.name} · {counted(len(context.episodes), 'episode')} · "
        f"{counted(len(context.contacts.events), 'event')}, {origin} · "
        f"tolerance {context.rig.tolerance_ms:g} ms · contact_rig {__version__}"
    )
    title = tag("h1", f"Check of {name}", badge(result.verdict))
    words, program, arguments = result.summary.partition(": contact-rig ")
    lead = tag("p", f"{words}: ", tag("code", program[2:] + arguments), class_="lead")
    return tag("header", title, lead, _note(f"{tally(result.counted_findings)} · {facts}"))


def _note(text: str) -> Html:
    return tag("p", text, class_="dim")


def _link(index: int) -> Html:
    return tag("a", Html("episode&nbsp;"), index, href=f"#episode-{index}")


def _where(finding: Finding, result: Result) -> Html:
    if finding.episode is None:
        return Html("session" if finding.scope == "session" else "no episode")
    is_discarded = finding.episode in result.context.discarded
    return join([_link(finding.episode), " (discarded)" if is_discarded else ""])


def _findings(result: Result) -> Html:
    if not result.findings:
        return Html()
    rows = [
        [
            badge(f.label),
            _where(f, result),
            f.channel or "",
            "" if f.frame is None else f.frame,
            tag("code", f.code),
            f.message,
        ]
        for f in result.findings
    ]
    head = ["", "where", "channel", "frame", "code", "finding"]
    return tag("section", tag("h2", "Findings"), table(head, rows, [3]))


def _cures(result: Result) -> Html:
    rows = [[tag("code", ", ".join(codes)), cure] for cure, codes in cures(result.findings).items()]
    return tag("section", tag("h2", "What to do"), table(["for", "cure"], rows)) if rows else Html()


def _episodes(result: Result) -> Html:
    rows = [
        [
            _link(e.index),
            badge(result.episode_verdict(e.index)),
            e.task,
            result.fate(e),
            duration(e.end_ns - e.start_ns),
            tally([finding for finding in result.findings if finding.bears_on(e.index)]),
        ]
        for e in result.context.episodes
    ]
    head = ["", "verdict", "task", "outcome", "length", "findings, with the session's"]
    return tag("section", tag("h2", "Episodes"), table(head, rows, [4])) if rows else Html()


def _alignment(result: Result) -> Html:
    note = (
        "How late each channel still is after its declared latency, measured from this session's "
        "contacts and motion. Bars span two standard deviations; the green band is the tolerance."
    )
    return tag("section", tag("h2", "Alignment"), _note(note), offsets_plot(result))


def _commands(result: Result) -> Html:
    rows = []
    for name in result.context.rig.commands:
        c = result.channel(name)
        delay = [f"{c[key]:.1f}" if c[key] is not None else "-" for key in _DELAY_FIGURES]
        rows.append([name, c["delay_to"] or "-", *delay, c["delay_reason"] or ""])
    if not rows:
        return Html()
    note = "The time from each command to its effect. It is part of the action, and is not removed."
    head = ["command", "drives", "delay, ms", "sigma, ms", ""]
    return tag("section", tag("h2", "Commands"), _note(note), table(head, rows, [2, 3]))


def _channels(result: Result) -> Html:
    rows = []
    for name in result.context.rig.channels:
        c = result.channel(name)
        rates = [f"{c[key]:.1f}" if c[key] else "-" for key in ("rate_hz", "declared_rate_hz")]
        shown = f"{c['events_shown']} of {c['events_covered']}" if c["events_covered"] else "-"
        rows.append([name, c["kind"], badge(c["alignment"]), c["messages"], *rates, shown])
    head = ["channel", "kind", "alignment", "messages", "rate, Hz", "declared", "events shown"]
    return tag("section", tag("h2", "Channels"), table(head, rows, [3, 4, 5, 6]))


def _plots(result: Result) -> list[Html]:
    """Of a long session, the episodes with findings of their own are plotted first."""
    episodes = result.context.episodes
    rank = {f.episode: i for i, f in reversed(list(enumerate(result.findings)))}
    plotted = sorted(episodes, key=lambda e: rank.get(e.index, len(result.findings)))[
        :_MOST_PLOTTED
    ]
    return [_episode(result, episode, episode in plotted) for episode in episodes]


def _episode(result: Result, episode: Episode, plotted: bool) -> Html:
    name = f"Episode {episode.index}" + f": {episode.task}" * bool(episode.task)
    parts = [tag("h2", name, badge(result.episode_verdict(episode.index)))]
    if plotted:
        whole = Lanes(result, episode.start_ns, episode.end_ns, episode.start_ns).draw()
        parts += [_note(_LEGEND), whole, _close_up(result, episode)]
    else:
        parts.append(
            _note(f"Only {_MOST_PLOTTED} episodes are plotted, those with findings first.")
        )
    return tag("section", join(parts), id=f"episode-{episode.index}")


def _close_up(result: Result, episode: Episode) -> Html:
    inside = [e for e in edges(result.context) if episode.start_ns <= e.time_ns <= episode.end_ns]
    if not inside:
        return Html()
    at_ns = inside[0].time_ns
    lanes = Lanes(result, at_ns - _CLOSE_UP_NS, at_ns + _CLOSE_UP_NS, at_ns).draw()
    return tag("details", tag("summary", f"Close-up of the first {inside[0].kind}"), lanes)
