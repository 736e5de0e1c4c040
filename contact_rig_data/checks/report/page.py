"""Chooses what the report shows, and renders it with the Jinja templates in ``templates/``.

The templates escape every value, so whatever a person typed, such as a task, stays plain text.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import jinja2

from contact_rig import __version__
from contact_rig.episodes import Episode
from contact_rig.units import MILLISECOND
from contact_rig.wording import counted
from contact_rig_data.checks.finding import Finding, Verdict, codes_by_cure, duration
from contact_rig_data.checks.report import plots
from contact_rig_data.checks.result import Result

# Only this many episodes are plotted, so that a long session's page stays small. Chosen by
# judgement.
_MAX_PLOTTED_EPISODES = 40
# A close-up shows this much time on each side of an event. Chosen by judgement.
_CLOSE_UP_NS = 250 * MILLISECOND


@dataclass(frozen=True)
class _EpisodeSection:
    """What the page shows of one episode.

    Attributes:
        episode: The episode.
        verdict: The verdict on it.
        tally: Its findings and the session's, counted in words.
        plot: All channels from its start to its end, or None if it is not plotted.
        close_up: All channels around its first onset or release, if it is plotted and has one.
        close_up_event: Which of the two that is.
    """

    episode: Episode
    verdict: Verdict
    tally: str
    plot: plots.LanesPlot | None
    close_up: plots.LanesPlot | None
    close_up_event: str


def render(result: Result) -> str:
    """Return the whole report on a check, as the text of an HTML file."""
    advice, _, arguments = result.summary.partition(": contact-rig ")
    channels = {name: result.channel(name) for name in result.context.rig.channels}
    plotted = _episodes_to_plot(result) if result.tracks else []
    sections = [
        _episode_section(result, episode, is_plotted=episode in plotted)
        for episode in result.context.episodes
    ]
    return _page_template().render(
        result=result,
        context=result.context,
        name=result.path.resolve().name,
        version=__version__,
        advice=advice,
        next_command=f"contact-rig {arguments}",
        tally=tally(result.counted_findings),
        cures=codes_by_cure(result.findings),
        channels=channels,
        offsets=plots.offsets_plot(channels, result.context.rig.tolerance_ms),
        sections=sections,
        max_plotted=_MAX_PLOTTED_EPISODES,
    )


def tally(findings: Sequence[Finding]) -> str:
    """Count findings in words, such as ``1 error, 2 warnings, 0 not verified``."""
    counts = Counter(finding.label for finding in findings)
    errors = counted(counts["error"], "error")
    warnings = counted(counts["warning"], "warning")
    return f"{errors}, {warnings}, {counts['unverified']} not verified"


@cache
def _page_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("contact_rig_data.checks.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, duration=duration, number=format, px=plots.pixels)
    environment.globals.update(
        PLOT_WIDTH=plots.WIDTH, PLOT_RIGHT=plots.RIGHT, LANE_HEIGHT=plots.LANE_HEIGHT
    )
    return environment.get_template("page.html.jinja")


def _episodes_to_plot(result: Result) -> list[Episode]:
    """Return the episodes to plot. Those with the worst findings of their own come first."""
    first_positions: dict[int | None, int] = {}
    for position, finding in enumerate(result.findings):
        first_positions.setdefault(finding.episode, position)
    ranked = sorted(
        result.context.episodes,
        key=lambda episode: first_positions.get(episode.index, len(result.findings)),
    )
    return ranked[:_MAX_PLOTTED_EPISODES]


def _episode_section(result: Result, episode: Episode, is_plotted: bool) -> _EpisodeSection:
    plot = None
    close_up = None
    close_up_event = ""
    if is_plotted:
        plot = plots.lanes_plot(result, episode.start_ns, episode.end_ns, episode.start_ns)
        events = [
            event
            for event in result.context.onsets_and_releases
            if episode.start_ns <= event.time_ns <= episode.end_ns
        ]
        if events:
            at_ns = events[0].time_ns
            close_up = plots.lanes_plot(result, at_ns - _CLOSE_UP_NS, at_ns + _CLOSE_UP_NS, at_ns)
            close_up_event = events[0].kind
    findings = [finding for finding in result.findings if finding.bears_on(episode.index)]
    verdict = result.episode_verdict(episode.index)
    return _EpisodeSection(episode, verdict, tally(findings), plot, close_up, close_up_event)
