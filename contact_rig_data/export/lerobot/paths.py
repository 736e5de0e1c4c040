"""The paths of an episode's files.

Each episode has files of its own. Every video therefore starts at 0, and an episode can be added
or renumbered without any video being encoded again.
"""

from dataclasses import dataclass
from pathlib import Path

# How many episodes' files share a folder. It is LeRobot's default.
CHUNK_FILES = 1000
EPISODES = "meta/episodes/chunk-000/file-000.parquet"
# LeRobot has no such file. With these counts, an append need not decode videos for statistics.
_PIXEL_COUNTS = "meta/pixel_counts/chunk-{chunk_index:03d}/file-{file_index:03d}.npz"


@dataclass(frozen=True)
class PathTemplates:
    """How a version of the format names an episode's files, as ``meta/info.json`` states it."""

    data: str
    video: str


V3 = PathTemplates(
    data="data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    video="videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
)


@dataclass(frozen=True)
class EpisodeFiles:
    """The files of episode ``index`` in ``folder``. The defaults fit an episode's part."""

    folder: Path
    index: int = 0
    templates: PathTemplates = V3

    @property
    def data(self) -> Path:
        """The Parquet file of its rows."""
        return self._path(self.templates.data)

    @property
    def pixel_counts(self) -> Path:
        """How often each level of each colour occurs in each of its videos."""
        return self._path(_PIXEL_COUNTS)

    def video(self, key: str) -> Path:
        """Return the MP4 file of the feature ``key``."""
        return self._path(self.templates.video, key)

    def _path(self, template: str, video_key: str = "") -> Path:
        return self.folder / template.format(
            video_key=video_key,
            episode_chunk=self.index // CHUNK_FILES,
            episode_index=self.index,
            **chunk_and_file(self.index),
        )


def chunk_and_file(index: int) -> dict[str, int]:
    """Return the numbers of the folder and of the file that hold episode ``index``."""
    return {"chunk_index": index // CHUNK_FILES, "file_index": index % CHUNK_FILES}


def with_folder(path: Path) -> Path:
    """Make the folder of ``path`` if it is missing, and return ``path``."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
