"""An episode's rows and videos read back, in either version of the format."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from contact_rig_data.export.format import Chunk, Dataset, VerificationError
from contact_rig_data.export.lerobot.depth import StoredDepths, depth_key
from contact_rig_data.export.lerobot.info import videos
from contact_rig_data.export.lerobot.paths import EpisodeFiles, Templates
from contact_rig_data.export.lerobot.table import Numbering, batches, to_numpy
from contact_rig_data.export.lerobot.video import DecodedFrames, decoding
from contact_rig_data.export.steps import frames_per_chunk


def read_episode(
    dataset: Dataset,
    index: int,
    templates: Templates,
    metadata_fault: Callable[[Dataset, int], str],
) -> Iterator[Chunk]:
    """Every frame of every video is decoded, so that their lengths are counted, not believed.

    ``metadata_fault(dataset, index)`` says what the files in ``meta`` have wrong, if anything.
    """
    try:
        if fault := metadata_fault(dataset, index):
            raise VerificationError(fault)
        yield from _chunks(dataset, EpisodeFiles(dataset.folder, index, templates))
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise VerificationError(f"its files cannot be read ({error})") from error


def _chunks(dataset: Dataset, files: EpisodeFiles) -> Iterator[Chunk]:
    layout = dataset.layout
    numbering = Numbering(dataset)
    decoders = {name: decoding(files.video(name), layout.fps) for name in videos(layout)}
    done = 0
    for batch in batches(files.data, frames_per_chunk(layout)):
        frames = range(done, done + len(batch))
        for name, column in numbering.columns(files.index, frames).items():
            if not np.array_equal(batch[name].to_numpy(), column):
                raise VerificationError(f"{name} is wrong in frames {frames[0]} to {frames[-1]}")
        values = {f.name: to_numpy(f, batch[f.name]) for f in layout.features if not f.is_image}
        for name, decoder in decoders.items():
            values[name] = DecodedFrames(list(islice(decoder, len(batch))))
        for feature in layout.features:
            if feature.role == "depth":
                views = values[feature.name]
                values[feature.name] = StoredDepths(feature, batch[depth_key(feature)], views)
        yield Chunk(values)
        done += len(batch)
    for name, decoder in decoders.items():
        if next(decoder, None) is not None:
            raise VerificationError(f"{name} is longer than the other features")
