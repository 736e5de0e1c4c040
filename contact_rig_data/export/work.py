"""What workers do with an episode's task. Each may safely be done twice."""

import hashlib
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

from contact_rig import __version__
from contact_rig_data.export.format import Dataset, VerificationError, load_format
from contact_rig_data.export.pictures import develop
from contact_rig_data.export.progress import Pulse
from contact_rig_data.export.task import EpisodeTask
from contact_rig_data.export.verify import Tally, verify


def part_name(form: str, task: EpisodeTask) -> str:
    """It changes with the bag, the rig, the labels and the layout, and not with the bag's place."""
    episode = replace(task.episode, split="")
    about = __version__, form, replace(task, path=Path(), episode=episode)
    return hashlib.sha256(ascii(about).encode()).hexdigest()[:32]


def write_part(pulse: Pulse, form: str, task: EpisodeTask, part: Path) -> None:
    """Write an episode in a format, and only then give its folder the name that is asked for."""
    draft = part.with_suffix(f".{uuid.uuid4().hex}")
    draft.mkdir()
    try:
        module = load_format(form)
        chunks = pulse.counted(task.chunks(), task.episode.grid.length)
        chunks = develop(task.layout, chunks, getattr(module, "Shortcut", None))
        module.write(task.layout, task.episode.record, chunks, draft)
        draft.rename(part)
    except OSError:
        if not part.is_dir():  # Otherwise another worker was first.
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def check_episode(
    pulse: Pulse, form: str, task: EpisodeTask, dataset: Dataset, index: int
) -> Tally:
    """Compare an episode of the assembled dataset with its bag. A part that fails is removed."""
    try:
        written = load_format(form).read(dataset, index)
        return verify(task, pulse.counted(written, task.episode.grid.length))
    except VerificationError as error:
        if part := dataset.entries[index].part:
            shutil.rmtree(part, ignore_errors=True)
        raise VerificationError(
            f"Episode {task.episode.record.details['episode']} of {task.path} was not written as "
            f"the bag has it: {str(error).rstrip('.')}. The dataset is not published."
        ) from error
