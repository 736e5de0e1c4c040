"""The column beside Review's timeline, with a card for each camera, gel, pad and hand of a rig."""

from contact_rig.rig import IMAGE_KINDS
from contact_rig_data.browse import Browser
from contact_rig_rqt.qt import QtWidgets
from contact_rig_rqt.review.cards import ImageCard, MomentCard, PadCard
from contact_rig_rqt.widgets import GAP_PX

STAGE = ""
"""The key of the one card that hands, objects and contact maps share. No channel has this name."""

# Wide cards go two to a row as well, if the column would otherwise have more rows than this.
_MAX_ROWS = 4
# Qt's stretches are whole numbers, so a height share of 1 is a stretch of this.
_STRETCH_PER_SHARE = 10
# Cards that share a row are narrower, and so need less height. A row's share is divided by its
# number of cards to this power.
_SHARED_ROW_EXPONENT = 0.3


class PictureColumn(QtWidgets.QWidget):
    """A column of cards. Small ones go two to a row, and so do all if there are many.

    Attributes:
        cards: The cards by channel, with the 3D view under ``STAGE``.
    """

    def __init__(self, browser: Browser) -> None:
        super().__init__()
        rig = browser.recording.rig
        self.cards = _hand_cards(browser)
        for name in rig.of_kind(*IMAGE_KINDS):
            if name not in self.cards:  # A camera with keypoints has its card already.
                self.cards[name] = ImageCard(browser, name)
        for name in rig.of_kind("tactile"):
            self.cards[name] = PadCard(browser, name)

        layout = QtWidgets.QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(GAP_PX)
        rows = _arrange_in_rows(list(self.cards.values()))
        for cards in rows:
            row = QtWidgets.QHBoxLayout()
            stretch = _STRETCH_PER_SHARE * max(card.height_share for card in cards)
            layout.addLayout(row, round(stretch / len(cards) ** _SHARED_ROW_EXPONENT))
            for card in cards:
                row.addWidget(card, 1)
        # A single card leaves about half of the column empty, and is not stretched over all of it.
        layout.addStretch(_STRETCH_PER_SHARE if len(rows) == 1 else 0)

    def show_time(self, time_ns: int) -> None:
        """Show a moment on every card."""
        for card in self.cards.values():
            card.show_time(time_ns)

    def rescale(self) -> None:
        """Fit the colour scales to what has been read of the whole recording."""
        for card in self.cards.values():
            card.rescale()


def _arrange_in_rows(cards: list[MomentCard]) -> list[list[MomentCard]]:
    """Return rows of one card, and then rows of two. The wide cards come first."""
    wide = [card for card in cards if card.wide]
    ordered = wide + [card for card in cards if not card.wide]

    def row_count(single_count: int) -> int:
        return single_count + (len(cards) - single_count + 1) // 2

    single_count = len(cards) if len(cards) <= 2 else len(wide)
    while single_count and row_count(single_count) > _MAX_ROWS:
        single_count -= 1
    if (len(cards) - single_count) % 2 == 1:
        single_count += 1  # The odd one out is the first of the rest, and not the last.
    singles = [[card] for card in ordered[:single_count]]
    pairs = [ordered[first : first + 2] for first in range(single_count, len(ordered), 2)]
    return singles + pairs


def _hand_cards(browser: Browser) -> dict[str, MomentCard]:
    """Return the 3D card and the cards with keypoints, as far as the rig calls for them."""
    rig = browser.recording.rig
    in_2d = rig.of_kind("hand_2d")
    in_3d = rig.where(lambda spec: spec.subject in ("hand", "object")).keys() - in_2d.keys()
    if not in_2d and not in_3d:
        return {}
    # This import is slow, and would hold up the opening of every other recording.
    from contact_rig_rqt.review.hand_cards import KeypointCard, StageCard

    cards: dict[str, MomentCard] = {STAGE: StageCard(browser)} if in_3d else {}
    hands_by_card: dict[str, list[str]] = {}
    for name, channel in in_2d.items():
        hands_by_card.setdefault(channel.of or name, []).append(name)
    for name, hands in hands_by_card.items():
        cards[name] = KeypointCard(browser, name, hands)
    return cards
