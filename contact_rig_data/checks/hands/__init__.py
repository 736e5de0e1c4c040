"""The checks of hands, objects and contact maps.

docs/reference/hand-checks.md describes their findings.

They need whole keypoints and meshes, which a track does not keep. So they read a ``Scene`` of their
own, and the list of checks has one entry for all of them.

    stretches   Turns a mask over a stream's frames into findings.
    sides       Which hand is which.
    anatomy     A hand's size, the lengths of its bones and the angles of its joints.
    motion      Hands and objects that move faster than they can.
    views       Trackers and cameras that disagree about one hand.
    contact     Hands inside objects, flickering maps, and contact that no sensor feels.
    holding     Objects that are held by contacts which could not hold them.
    run         Runs all of those in order. A new check of hands is called from here.
"""

from collections.abc import Iterator

from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding, limit_recurrences


def check_hands(evidence: Evidence) -> Iterator[Finding]:
    """Run every check of hands, objects and contact maps, if the rig has any such channel."""
    if evidence.context.rig.where(lambda spec: spec.subject == "hand"):
        # The geometry is slow to import, and few rigs need it.
        from contact_rig_data.checks.hands.run import hand_findings

        yield from limit_recurrences(hand_findings(evidence.recording, evidence.context))
