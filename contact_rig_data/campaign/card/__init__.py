"""The dataset card that goes with each export.

- ``source``: what the card knows of one exported recording, and how that is measured.
- ``markdown``: tables and lists in which users' text stays text.
- ``biases``: what a model could wrongly learn from the dataset.
- ``page``: the card's text, section by section.
- ``dataset_card``: collect the sources, write the card, and continue it in an append.
"""

from contact_rig_data.campaign.card.dataset_card import CARD_FILES, DatasetCard
from contact_rig_data.campaign.card.source import CardSource, describe_source

__all__ = ["CARD_FILES", "CardSource", "DatasetCard", "describe_source"]
