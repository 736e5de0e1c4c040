"""RLDS as tensorflow-datasets stores it, written without TensorFlow: one TFRecord an episode.

The files, in the order of the work:

- ``schema``: the keys and types of an episode.
- ``protobuf`` and ``tfrecord``: the bytes of a ``tf.train.Example`` in a TFRecord file.
- ``writing``: the episodes' records, and the files that describe them.
- ``reading``: an episode read back, to compare it with its bag.
"""

from contact_rig_data.export.rlds.reading import read
from contact_rig_data.export.rlds.writing import assemble, write

__all__ = ["assemble", "read", "write"]
