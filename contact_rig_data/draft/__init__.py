"""Draft a commented rig file from what a bag holds."""

from contact_rig_data.draft.drafting import draft_rig
from contact_rig_data.draft.text import Draft, Entry

__all__ = ["Draft", "Entry", "draft_rig"]
