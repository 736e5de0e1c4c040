"""Count episodes by their labels.

An *axis* is one sort of label, such as ``task``. A *cell* is a pair of a material and a geometry,
and all cells together are the coverage grid. Labels and cells that no episode has are counted too,
as zero, because those are what a campaign still lacks.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from contact_rig.marks import OUTCOMES
from contact_rig.taxonomy import Taxonomy
from contact_rig_data.campaign.facts import RECOVERIES, EpisodeFacts

Vocabulary = dict[str, list[str]]
"""For each axis, the labels that it could have, in order."""

# The two axes of the coverage grid.
GRID_AXES = ("material", "geometry")
# Every axis, in the order in which reports list them.
AXES = (
    *GRID_AXES,
    "object",
    "rigidity",
    "task",
    "grasp_type",
    "outcome",
    "failure_cause",
    "recovery",
    "operator",
)

# For each axis whose labels come from a taxonomy, the taxonomy's name for that group.
_TAXONOMY_GROUPS = {
    "task": "tasks",
    "grasp_type": "grasp_types",
    "failure_cause": "failure_causes",
    "material": "materials",
    "geometry": "geometries",
    "object": "objects",
}
# The axes whose labels are the same in every taxonomy.
_FIXED_VOCABULARY: Vocabulary = {
    "outcome": list(OUTCOMES),
    "recovery": list(RECOVERIES),
    "rigidity": ["rigid", "articulated", "deformable"],
}


def vocabulary_of(taxonomy: Taxonomy) -> Vocabulary:
    """Return the labels that a taxonomy allows on each of its axes."""
    return {axis: list(taxonomy.labels(group)) for axis, group in _TAXONOMY_GROUPS.items()}


def cell_label(material: str, geometry: str) -> str:
    """Return the name of a cell in reports, such as ``wood box``."""
    return f"{material} {geometry}"


@dataclass(frozen=True)
class LabelTally:
    """Counts of episodes, with a zero for each label or cell that has none.

    Attributes:
        episodes: How many episodes were counted.
        axes: For each axis, the episodes with each label. An episode with two grasp types or two
            failures counts under both.
        unlabelled: For each axis, the episodes with no label on it.
        cells: The episodes of each material and geometry.
    """

    episodes: int
    axes: dict[str, dict[str, int]]
    unlabelled: dict[str, int]
    cells: dict[tuple[str, str], int]

    @classmethod
    def of(
        cls, episodes: Sequence[EpisodeFacts], vocabularies: Iterable[Vocabulary]
    ) -> "LabelTally":
        """Count episodes. The vocabularies' labels come first, and then any others, sorted."""
        all_vocabularies = [_FIXED_VOCABULARY, *vocabularies]
        axes = {}
        unlabelled = {}
        for axis in AXES:
            labels_by_episode = [episode.labels(axis) for episode in episodes]
            counts = Counter(label for labels in labels_by_episode for label in labels)
            known = [label for vocabulary in all_vocabularies for label in vocabulary.get(axis, ())]
            axes[axis] = {label: counts[label] for label in (*known, *sorted(counts))}
            unlabelled[axis] = labels_by_episode.count(())
        cell_counts = Counter((episode.material, episode.geometry) for episode in episodes)
        cells = {
            (material, geometry): cell_counts[material, geometry]
            for material in axes["material"]
            for geometry in axes["geometry"]
        }
        return cls(len(episodes), axes, unlabelled, cells)
