"""What each camera, gel, pad and hand shows at the cursor."""

from contact_rig.rig import IMAGE_KINDS
from contact_rig_data.browse import Browser
from contact_rig_rqt.qt import QtWidgets
from contact_rig_rqt.review.cards import ImageCard, MomentCard, PadCard
from contact_rig_rqt.widgets import GAP_PX

STAGE = ""
_MOST_ROWS = 4


class Pictures(QtWidgets.QWidget):
    """A column of cards. Small ones go two to a row, and so do all if they are many.

    Attributes:
        cards: By channel. Hands, objects and contact maps share one, under ``STAGE``.
    """

    def __init__(self, browser: Browser) -> None:
        super().__init__()
        rig = browser.recording.rig
        self.cards: dict[str, MomentCard] = _hand_cards(browser)
        self.cards |= {
            n: ImageCard(browser, n) for n in rig.of_kind(*IMAGE_KINDS) if n not in self.cards
        }
        self.cards |= {name: PadCard(browser, name) for name in rig.of_kind("tactile")}
        layout, rows = QtWidgets.QVBoxLayout(self), _rows(list(self.cards.values()))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(GAP_PX)
        for cards in rows:
            row = QtWidgets.QHBoxLayout()
            layout.addLayout(row, round(10 * max(c.weight for c in cards) / len(cards) ** 0.3))
            for card in cards:
                row.addWidget(card, 1)
        layout.addStretch(10 * (len(rows) == 1))

    def show_time(self, time_ns: int) -> None:
        """Show a moment."""
        for card in self.cards.values():
            card.show_time(time_ns)

    def rescale(self) -> None:
        """Fit the colour scales to what has been read of the whole recording."""
        for card in self.cards.values():
            card.rescale()


def _rows(cards: list[MomentCard]) -> list[list[MomentCard]]:
    cards.sort(key=lambda card: not card.wide)
    alone = len(cards) if len(cards) <= 2 else sum(card.wide for card in cards)
    while alone and alone + (len(cards) - alone + 1) // 2 > _MOST_ROWS:
        alone -= 1
    alone += (len(cards) - alone) % 2
    return [[c] for c in cards[:alone]] + [cards[i : i + 2] for i in range(alone, len(cards), 2)]


def _hand_cards(browser: Browser) -> dict[str, MomentCard]:
    rig = browser.recording.rig
    flat = rig.of_kind("hand_2d")
    staged = rig.where(lambda spec: spec.subject in ("hand", "object")).keys() - flat.keys()
    if not flat and not staged:
        return {}
    from contact_rig_rqt.review.hand_cards import KeypointCard, StageCard

    cards: dict[str, MomentCard] = {STAGE: StageCard(browser)} if staged else {}
    for owner in dict.fromkeys(channel.of or name for name, channel in flat.items()):
        hands = [name for name, channel in flat.items() if (channel.of or name) == owner]
        cards[owner] = KeypointCard(browser, owner, hands)
    return cards
