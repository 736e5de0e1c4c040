"""The items on human hands: errors against reference sets, and the contact maps."""

from functools import cached_property

from contact_rig.errors import ConfigError
from contact_rig.rig import kinds_where
from contact_rig.wording import beside
from contact_rig_data.campaign.audit.result import Measured, Result
from contact_rig_data.campaign.holdings import Holdings, Member
from contact_rig_data.hands.maps import MapSummary, summarise_maps
from contact_rig_data.hands.metrics import Errors, Overlap
from contact_rig_data.hands.reference import Scores, score_against
from contact_rig_data.recording import Recording

_MOST_MISSING = 0.05
_OF_HANDS = kinds_where(lambda spec: spec.subject == "hand")
# Keypoints in a picture have no error in millimetres.
_SCORED = kinds_where(lambda spec: spec.subject == "hand" and spec.quantity != "pixel_keypoints")
_NO_HANDS = Result("not_applicable", "No session records a hand or a contact map.")


class HandItems:
    """Figures are pooled over sessions, which are read when an item first needs them."""

    def __init__(self, holdings: Holdings) -> None:
        self._limits = holdings.campaign.settings.audit
        self._references = holdings.campaign.references
        self._members = [member for member in holdings.members if member.episodes]
        self._handed = self._with(*_OF_HANDS)
        counted = {member.path.resolve() for member in holdings.readable}
        for session, reference in self._references.items():
            if session == reference or not reference.exists() or not session.exists():
                raise ConfigError(
                    f"The session {session} and its reference {reference} must both exist, and "
                    "be different recordings."
                )
        self._elsewhere = len(self._references.keys() - counted)

    def _with(self, *kinds: str) -> list[Member]:
        return [member for member in self._members if set(kinds) & set(member.summary.kinds)]

    @cached_property
    def _maps(self) -> Measured[MapSummary]:
        def summarise(member: Member) -> MapSummary:
            return summarise_maps(Recording(member.path), [e.index for e in member.episodes])

        return Measured(self._handed, summarise)

    @cached_property
    def _scores(self) -> Measured[Scores]:
        def score(member: Member) -> Scores | None:
            reference = self._references.get(member.path.resolve())
            if reference is None:
                return None
            return score_against(Recording(member.path), Recording(reference))

        return Measured(self._with(*_SCORED), score)

    def joint_error(self) -> Result:
        """The mean over keypoints. Leaving out the hard ones must not pass."""
        if not self._with("hand"):
            return Result("not_applicable", "No session records a hand in three dimensions.")
        each = [scores.joint_mm for scores in self._scores.values]
        errors = sum(each, Errors())
        if errors.mean is None:
            return self._unreferenced("keypoints")
        figures, asked = errors.as_json(), len(errors.values) + errors.missing
        mean = beside(errors.mean, self._limits.max_joint_error_mm)
        evidence = (
            f"Mean {mean} mm, median {figures['median']:.1f}, 95th percentile "
            f"{figures['p95']:.1f}, over {len(errors.values)} keypoints in "
            f"{sum(e.mean is not None for e in each)} of {len(self._with('hand'))} session(s)."
        )
        lacks = [f"{errors.missing} of the references' {asked} keypoints are missing."]
        doubts = lacks * (errors.missing > _MOST_MISSING * asked) + self._scores.troubles
        met = errors.mean < self._limits.max_joint_error_mm
        return Result.of(met, evidence, errors.mean).doubted(doubts)

    def dice(self) -> Result:
        """Over all vertices of all maps that have a reference."""
        if not self._handed:
            return _NO_HANDS
        if not self._with("contact_map"):
            return Result("not_measurable", "No session has a contact map.")
        overlap = sum((scores.contact for scores in self._scores.values), Overlap())
        if overlap.dice is None:
            return self._unreferenced("contacts")
        dice = beside(overlap.dice, self._limits.min_dice, 3)
        evidence = f"Dice {dice} over {overlap.frames} frames."
        met = overlap.dice > self._limits.min_dice
        return Result.of(met, evidence, overlap.dice).doubted(self._scores.troubles)

    def contact_share(self) -> Result:
        """Of the frames of all sessions with a hand, those that have a map."""
        total = self._pooled()
        evidence = f"{total.mapped} of {total.frames} frames have a map."
        return self._at_least(total.share, self._limits.min_contact_share, evidence)

    def contact_consistency(self) -> Result:
        """Of the maps that show contact, those that do not flicker."""
        total = self._pooled()
        evidence = f"{total.touching} maps show contact, and {total.flickering} of them flicker."
        return self._at_least(total.consistency, self._limits.min_contact_consistency, evidence)

    def _at_least(self, share: float | None, least: float, evidence: str) -> Result:
        if not self._handed:
            return _NO_HANDS
        unknown = Result("not_measurable", evidence)
        result = unknown if share is None else Result.of(share >= least, evidence, share)
        return result.doubted(self._maps.troubles)

    def _pooled(self) -> MapSummary:
        names = "frames", "mapped", "touching", "flickering"
        return MapSummary(*(sum(getattr(one, name) for one in self._maps.values) for name in names))

    def _unreferenced(self, what: str) -> Result:
        text = f"No reference has {what} to compare. Give --reference, or audit.references."
        text += f" {self._elsewhere} are for sessions that are not here." * bool(self._elsewhere)
        return Result("not_measurable", text).doubted(self._scores.troubles)
