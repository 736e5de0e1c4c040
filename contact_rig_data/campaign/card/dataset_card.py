"""The card of one dataset: its ``README.md``, and the facts from which that is made.

The facts are stored beside the card. An append reads them, adds its own recordings, and writes both
files anew, so the earlier recordings need not be at hand.
"""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import msgspec

from contact_rig.errors import ConfigError, too_new
from contact_rig.files.atomic import replace_text
from contact_rig.files.json_lines import convert_record
from contact_rig_data.campaign.card.page import card_text
from contact_rig_data.campaign.card.source import CardSource

_CARD_FILE = "README.md"
_FACTS_FILE = "card_facts.json"
CARD_FILES = (_CARD_FILE, _FACTS_FILE)
"""The files that ``DatasetCard.write`` puts in a dataset's folder."""

# The format of the facts that this release writes, and the latest that it reads.
_FACTS_FORMAT = 1


class DatasetCard:
    """Collects the recordings of an export, and writes their card.

    Args:
        dataset: The folder of an existing dataset that is to be appended to. None for a new one.

    Raises:
        ConfigError: That dataset's facts are missing, damaged, or from a later release.
    """

    def __init__(self, dataset: Path | None = None) -> None:
        self._earlier = _read_facts(dataset / _FACTS_FILE) if dataset else []
        self._added: list[CardSource] = []

    @property
    def earlier(self) -> list[CardSource]:
        """The recordings that the dataset had before this export."""
        return list(self._earlier)

    def check_consent(self, withdrawn_operators: Collection[str]) -> None:
        """Refuse to append to a dataset that holds episodes of someone who has withdrawn since.

        Args:
            withdrawn_operators: Their canonical names, as an ``Admission`` gives them.

        Raises:
            ConfigError: It holds such episodes.
        """
        episodes = (episode for source in self._earlier for episode in source.episodes)
        if held := sum(episode.is_by(withdrawn_operators) for episode in episodes):
            raise ConfigError(
                f"The dataset holds {held} episode(s) whose operator has withdrawn consent since. "
                "It cannot be appended to. Export to a new folder, and delete this one."
            )

    def drop(self, session: str, episode: int) -> None:
        """Forget an episode that the dataset had. A recording is forgotten with its last episode.

        Args:
            session: The ``session_id`` of its recording.
            episode: Its index there.
        """
        remaining = []
        for source in self._earlier:
            has_it = source.session == session and any(
                facts.index == episode for facts in source.episodes
            )
            if has_it:
                source = _without_episode(source, episode)
                if not source.episodes:
                    continue
            remaining.append(source)
        self._earlier = remaining

    def add(self, source: CardSource) -> None:
        """Add a recording of this export.

        Raises:
            ConfigError: The dataset that is appended to predates a withdrawal, or the splits.
        """
        self.check_consent(source.withdrawn_operators)
        predates_splits = self._earlier and not any(earlier.splits for earlier in self._earlier)
        if source.splits and predates_splits:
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
            folder: The dataset's folder.
            name: The title, unless the campaign has a name.
            format_name: The dataset's format, such as ``lerobot``.
            fps: Its frame rate, if it has one.
            frames: How many frames the whole dataset has, if that is known.

        Raises:
            ConfigError: A file cannot be written.
        """
        sources = [*self._earlier, *self._added]
        facts = {"format": _FACTS_FORMAT, "sources": [source.to_json() for source in sources]}
        texts = {
            folder / _CARD_FILE: card_text(sources, name, format_name, fps, frames),
            folder / _FACTS_FILE: json.dumps(facts),
        }
        for path, text in texts.items():
            try:
                replace_text(path, text + "\n")
            except OSError as error:
                raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error


class _FactsHeader(msgspec.Struct):
    """What the facts file has in every format."""

    format: int


class _FactsFile(_FactsHeader):
    """The facts file in this release's format."""

    sources: list[CardSource]


def _read_facts(path: Path) -> list[CardSource]:
    try:
        content = json.loads(path.read_bytes())
        found_format = convert_record(content, _FactsHeader).format
        if found_format > _FACTS_FORMAT:
            raise ConfigError(too_new(path, found_format, _FACTS_FORMAT))
        sources = convert_record(content, _FactsFile).sources
        # Values of the right types can still contradict each other. Making a card shows that now,
        # and not after the export's work.
        card_text(sources, "", "", None, None)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ConfigError(
            f"Cannot read {path}, so the dataset's card cannot be continued ({error}). Export to "
            "a new folder."
        ) from error
    return sources


def _without_episode(source: CardSource, index: int) -> CardSource:
    kept = [position for position, facts in enumerate(source.episodes) if facts.index != index]
    episodes = [source.episodes[position] for position in kept]
    splits = [source.splits[position] for position in kept] if source.splits else []
    return replace(source, episodes=episodes, splits=splits)
