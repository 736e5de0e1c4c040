"""The card of one dataset: ``README.md``, and the facts behind it, which an append adds to."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import ConfigError, too_new
from contact_rig.files.atomic import replace_text
from contact_rig_data.campaign.card.page import page
from contact_rig_data.campaign.card.source import CardSource

CARD_FILES = ("README.md", "card_facts.json")
"""What ``DatasetCard.write`` puts in a dataset's folder."""

_FORMAT = 1


class DatasetCard:
    """A new card, or with ``dataset`` that of an existing dataset which is to be appended to."""

    def __init__(self, dataset: Path | None = None) -> None:
        self._earlier = _read(dataset / CARD_FILES[1]) if dataset else []
        self._added: list[CardSource] = []

    @property
    def earlier(self) -> list[CardSource]:
        """The recordings of the dataset that is appended to."""
        return list(self._earlier)

    def check_consent(self, withdrawn_operators: Collection[str]) -> None:
        """Refuse to carry on a dataset that holds episodes of someone who has withdrawn since."""
        held = sum(e.is_by(withdrawn_operators) for s in self._earlier for e in s.episodes)
        if held:
            raise ConfigError(
                f"The dataset holds {held} episode(s) whose operator has withdrawn consent since. "
                "It cannot be appended to. Export to a new folder, and delete this one."
            )

    def drop(self, session: str, episode: int) -> None:
        """Forget one episode of the earlier dataset, and its recording with its last episode."""
        sources = []
        for source in self._earlier:
            kept = [i for i, facts in enumerate(source.episodes) if facts.index != episode]
            if source.session != session or len(kept) == len(source.episodes):
                sources.append(source)
            elif kept:
                episodes = [source.episodes[i] for i in kept]
                splits = [source.splits[i] for i in kept if source.splits]
                sources.append(replace(source, episodes=episodes, splits=splits))
        self._earlier = sources

    def add(self, source: CardSource) -> None:
        """Add a recording. It is refused if the dataset predates a withdrawal, or the splits."""
        self.check_consent(source.withdrawn_operators)
        if source.splits and self._earlier and not any(s.splits for s in self._earlier):
            raise ConfigError(
                "The dataset was exported without splits, so its train split may hold episodes "
                "that are now held out. It cannot be appended to. Export to a new folder."
            )
        self._added.append(source)

    def write(
        self,
        folder: Path,
        name: str,
        format_name: str,
        fps: float | None = None,
        frames: int | None = None,
    ) -> None:
        """Write ``CARD_FILES``, each whole or not at all.

        Args:
            name: The title, unless the campaign has a name.
            frames: In the whole dataset.
        """
        sources = [*self._earlier, *self._added]
        facts = {"format": _FORMAT, "sources": [source.to_json() for source in sources]}
        texts = page(sources, name, format_name, fps, frames), json.dumps(facts)
        for file, text in zip(CARD_FILES, texts, strict=True):
            try:
                replace_text(folder / file, text + "\n")
            except OSError as error:
                raise ConfigError(f"Cannot write {folder / file}: {error.strerror}.") from error


def _read(path: Path) -> list[CardSource]:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > _FORMAT:
            raise ConfigError(too_new(path, content["format"], _FORMAT))
        sources = list(map(CardSource.from_json, content["sources"]))
        page(sources, "", "", None, None)  # Damage must show now, and not after the export's work.
        return sources
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ConfigError(
            f"Cannot read {path}, so the dataset's card cannot be continued ({error}). Export to "
            "a new folder."
        ) from error
