"""The audit's items on human hands: errors against reference recordings, and the contact maps.

A *reference* is a recording of the same moments that is trusted more, such as motion capture. The
figures are pooled over sessions, so a few sessions with a reference stand for all of them.
"""

from collections.abc import Collection
from functools import cached_property

from contact_rig.errors import ConfigError
from contact_rig.rig import kinds_where
from contact_rig.wording import beside
from contact_rig_data.campaign.audit.result import AuditResult, SessionMeasurements
from contact_rig_data.campaign.holdings import Holdings, MemberSession
from contact_rig_data.hands.maps import MapSummary, summarise_maps
from contact_rig_data.hands.scores import (
    ContactOverlap,
    MeasuredErrors,
    ReferenceScores,
    score_against,
)
from contact_rig_data.recording import Recording

# The largest share of the references' keypoints that may be missing. It guards against a tracker
# that passes by leaving out the hard ones, and was chosen by judgement.
_MAX_MISSING_SHARE = 0.05

_HAND_KINDS = kinds_where(lambda spec: spec.subject == "hand")
# The kinds that can be scored against a reference. Keypoints in a picture have no error in mm.
_SCORED_KINDS = kinds_where(
    lambda spec: spec.subject == "hand" and spec.quantity != "pixel_keypoints"
)
_NO_HANDS = AuditResult("not_applicable", "No session records a hand or a contact map.")


class HandItems:
    """Judges the four items on hands. The sessions are read when an item first needs them.

    Raises:
        ConfigError: A session or its reference does not exist, or they are the same.
    """

    def __init__(self, holdings: Holdings) -> None:
        self._limits = holdings.campaign.settings.audit
        self._references = holdings.campaign.references
        self._members = holdings.members_with_episodes
        for session, reference in self._references.items():
            if session == reference or not reference.exists() or not session.exists():
                raise ConfigError(
                    f"The session {session} and its reference {reference} must both exist, and "
                    "be different recordings."
                )
        audited = {session.path.resolve() for session in holdings.readable}
        self._unused_references = len(self._references.keys() - audited)

    def judge_joint_error(self) -> AuditResult:
        """Pass if the mean error over all keypoints is small enough. The value is that, in mm."""
        sessions = self._sessions_with(["hand"])
        if not sessions:
            return AuditResult("not_applicable", "No session records a hand in three dimensions.")
        by_session = [scores.joint_mm for scores in self._scores.values]
        errors = sum(by_session, MeasuredErrors())
        if errors.mean is None:
            return self._without_reference("keypoints")

        limit_mm = self._limits.max_joint_error_mm
        figures = errors.as_json()
        scored_sessions = sum(each.mean is not None for each in by_session)
        evidence = (
            f"Mean {beside(errors.mean, limit_mm)} mm, median {figures['median']:.1f}, "
            f"95th percentile {figures['p95']:.1f}, over {len(errors.values)} keypoints in "
            f"{scored_sessions} of {len(sessions)} session(s)."
        )
        doubts = []
        in_references = len(errors.values) + errors.missing
        if errors.missing > _MAX_MISSING_SHARE * in_references:
            doubts.append(
                f"{errors.missing} of the references' {in_references} keypoints are missing."
            )
        result = AuditResult.of(errors.mean < limit_mm, evidence, errors.mean)
        return result.doubted(doubts + self._scores.errors)

    def judge_dice(self) -> AuditResult:
        """Pass if contact overlaps that of the references, over all vertices of all their maps."""
        if not self._sessions_with(_HAND_KINDS):
            return _NO_HANDS
        if not self._sessions_with(["contact_map"]):
            return AuditResult("not_measurable", "No session has a contact map.")
        overlap = sum((scores.contact for scores in self._scores.values), ContactOverlap())
        if overlap.dice is None:
            return self._without_reference("contacts")
        limit = self._limits.min_dice
        evidence = f"Dice {beside(overlap.dice, limit, decimals=3)} over {overlap.frames} frames."
        result = AuditResult.of(overlap.dice > limit, evidence, overlap.dice)
        return result.doubted(self._scores.errors)

    def judge_contact_share(self) -> AuditResult:
        """Pass if enough of the frames of all sessions with a hand have a contact map."""
        maps = self._pooled_maps()
        evidence = f"{maps.mapped} of {maps.frames} frames have a map."
        return self._judge_share(maps.share, self._limits.min_contact_share, evidence)

    def judge_contact_consistency(self) -> AuditResult:
        """Pass if enough of the maps that show contact do not flicker."""
        maps = self._pooled_maps()
        evidence = f"{maps.touching} maps show contact, and {maps.flickering} of them flicker."
        return self._judge_share(maps.consistency, self._limits.min_contact_consistency, evidence)

    def _judge_share(self, share: float | None, least: float, evidence: str) -> AuditResult:
        """Hold a share of the contact maps against its limit. It is None if there are no maps."""
        if not self._sessions_with(_HAND_KINDS):
            return _NO_HANDS
        if share is None:
            result = AuditResult("not_measurable", evidence)
        else:
            result = AuditResult.of(share >= least, evidence, share)
        return result.doubted(self._maps.errors)

    def _without_reference(self, compared: str) -> AuditResult:
        """Return the result for when no reference has any of what is ``compared``."""
        evidence = f"No reference has {compared} to compare. Give --reference, or audit.references."
        if self._unused_references:
            evidence += f" {self._unused_references} are for sessions that are not here."
        return AuditResult("not_measurable", evidence).doubted(self._scores.errors)

    def _sessions_with(self, kinds: Collection[str]) -> list[MemberSession]:
        """Return the sessions that have a channel of any of these kinds."""
        return [member for member in self._members if set(kinds) & set(member.summary.kinds)]

    def _pooled_maps(self) -> MapSummary:
        summaries = self._maps.values
        return MapSummary(
            frames=sum(summary.frames for summary in summaries),
            mapped=sum(summary.mapped for summary in summaries),
            touching=sum(summary.touching for summary in summaries),
            flickering=sum(summary.flickering for summary in summaries),
        )

    @cached_property
    def _maps(self) -> SessionMeasurements[MapSummary]:
        """The contact maps of each session with a hand, over the episodes that count."""

        def summarise(session: MemberSession) -> MapSummary:
            indices = [episode.index for episode in session.episodes]
            return summarise_maps(Recording(session.path), indices)

        return SessionMeasurements(self._sessions_with(_HAND_KINDS), summarise)

    @cached_property
    def _scores(self) -> SessionMeasurements[ReferenceScores]:
        """The scores of each session that has a reference."""

        def score(session: MemberSession) -> ReferenceScores | None:
            reference = self._references.get(session.path.resolve())
            if reference is None:
                return None
            return score_against(Recording(session.path), Recording(reference))

        return SessionMeasurements(self._sessions_with(_SCORED_KINDS), score)
