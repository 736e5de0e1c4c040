"""What an export format has to do, the table of formats, and helpers that formats share.

A format is a module with three functions. The export calls ``write`` for each episode, which fills
a folder called a *part*. It then calls ``assemble`` once, which joins the parts into a dataset, and
``read`` for each new episode, to compare it with the bag. The export itself adds the manifest
``contact_rig.json`` and the card ``README.md``.

To add a format:

1. Add its name to ``FORMATS``, with the extra that installs its libraries. A new extra needs a file
   in ``requirements/``, and its name in ``EXTRAS`` of setup.py.
2. Add a module or a package of that name beside this file, with the functions of ``ExportFormat``.
3. In ``reporting/training_advice.py``, add a function to ``_ADVISERS`` that says how to load it.
4. If ``assemble`` copies files of the parts, add their suffix to ``_COPIED_SUFFIXES`` in
   ``writing/disk_space.py``. If the format holds video, let ``settings.py`` accept ``--codec``.
5. Describe it in the manual. ``test/data/export/test_append.py`` and ``test/test_every_kind.py``
   already run every entry of ``FORMATS``. Add a test that loads it with its own library.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from contact_rig.errors import SetupError, choices
from contact_rig_data.export.dataset.episodes import Dataset, EpisodeRecord, FrameChunk
from contact_rig_data.export.dataset.layout import ACTION, DatasetLayout, Feature
from contact_rig_data.export.errors import ExportError

FORMATS = {"lerobot": "export", "lerobot-v2": "export", "hdf5": "export", "rlds": "rlds"}
"""Each format's name, with the extra that it needs. Its module has "_" in the place of "-"."""

# The most bytes in a chunk of frames. It bounds a worker's memory, and is still large enough to
# keep the overhead of each chunk small.
_CHUNK_BYTES = 16 << 20
# The most frames in a chunk, for the same reasons.
_CHUNK_FRAMES = 256
# A picture is held as it was recorded until it is resized. It is reckoned at VGA colour at least.
_RECORDED_PICTURE_BYTES = 640 * 480 * 3

_OBSERVATION_PREFIX = "observation."


class ExportFormat(Protocol):
    """The functions of a format's module. Their memory must not grow with an episode's length.

    The module may also have these:

    - ``Shortcut``, to be given colour pictures in a form of its own and not as RGB pixels. See
      ``pictures.decode_chunks``.
    - ``RELABELS_ROWS = True``, if ``assemble`` gives each episode of the existing dataset the
      labels of its new record. In any other format, a relabelled episode is written again.
    """

    def write(
        self,
        layout: DatasetLayout,
        record: EpisodeRecord,
        chunks: Iterable[FrameChunk],
        part: Path,
    ) -> None:
        """Write one episode. It runs in a worker, before the episode's index is known.

        Args:
            layout: The dataset's features.
            record: The episode's ID, length, instruction and labels.
            chunks: Its frames in order, with the images decoded.
            part: An empty folder to write into.
        """

    def assemble(self, dataset: Dataset, existing: Dataset | None) -> None:
        """Fill the empty ``dataset.folder``, changing neither the parts nor ``existing``.

        Hard links to their files are fine.

        Args:
            dataset: The new dataset. Each entry names its part, or its index in ``existing``.
            existing: The dataset that is appended to. Its episodes that no entry names, as after a
                withdrawal of consent, must leave no trace.
        """

    def read(self, dataset: Dataset, index: int) -> Iterator[FrameChunk]:
        """Yield one episode as the files hold it, in chunks of bounded size. It runs in a worker.

        Give every feature under its own name, with pictures decoded. A format that stores
        ``FrameChunk.samples`` in place of the window features gives those, in any of the chunks.

        Raises:
            VerificationError: The files cannot be read, or contradict each other.
        """


def load_format(name: str) -> ExportFormat:
    """Import the module of one of ``FORMATS``.

    Raises:
        ExportError: There is no such format.
        SetupError: A library that it needs is not installed.
    """
    if name not in FORMATS:
        raise ExportError(f"There is no format '{name}'. {choices(name, FORMATS)}")
    module = name.replace("-", "_")
    try:
        return cast(ExportFormat, import_module(f"contact_rig_data.export.{module}"))
    except ImportError as error:
        raise SetupError(
            f'The {name} format needs {error.name}: pip install "contact_rig[{FORMATS[name]}]".'
        ) from error


def frames_per_chunk(layout: DatasetLayout) -> int:
    """Return how many frames of a dataset to hold in memory at once; at least 1."""
    frame_bytes = sum(_bytes_held(feature) for feature in layout.features)
    return max(1, min(_CHUNK_FRAMES, _CHUNK_BYTES // frame_bytes))


def _bytes_held(feature: Feature) -> int:
    if feature.resized:
        return max(feature.frame_bytes, _RECORDED_PICTURE_BYTES)
    return feature.frame_bytes


def step_keys(layout: DatasetLayout, group: str, action: str) -> dict[str, str]:
    """Name the features for a format that nests the observations within each step.

    Dots become underscores, because robomimic names torch modules after its keys. Features that
    would then share a path keep their whole names, with two underscores for each dot.

    Args:
        layout: The dataset's features.
        group: The format's name for the group of observations, such as ``obs``.
        action: The format's name for the action.

    Returns:
        Each feature's path, such as ``obs/scene`` for ``observation.images.scene``.
    """

    def path_of(feature: Feature, key: str) -> str:
        return f"{group}/{key}" if feature.name.startswith(_OBSERVATION_PREFIX) else key

    short_paths = {feature: path_of(feature, _short_key(feature)) for feature in layout.features}
    uses = Counter(short_paths.values())
    paths = {}
    for feature, path in short_paths.items():
        if uses[path] > 1:
            path = path_of(feature, feature.name.replace(".", "__"))
        paths[feature.name] = action if path == ACTION else path
    return paths


def _short_key(feature: Feature) -> str:
    key = feature.name.removeprefix(_OBSERVATION_PREFIX)
    if feature.is_image:
        key = key.removeprefix("images.")
    return key.replace(".", "_")
