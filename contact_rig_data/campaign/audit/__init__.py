"""Judge a campaign against its acceptance checklist.

- ``result``: the result of one item, and how doubts about the data change it.
- ``content``: the items that summaries answer: readability, objects, tasks, consent and licence.
- ``hands``: the items on human hands and contact maps.
- ``robot``: the items on the robot's embodiment and its rate of control.
- ``checklist``: every item with its requirement, and the verdict on the whole.
"""

from contact_rig_data.campaign.audit.checklist import audit, verdict_of
from contact_rig_data.campaign.audit.result import AuditResult

# The name under which the class is public.
Result = AuditResult

__all__ = ["Result", "audit", "verdict_of"]
