"""``dataset.hdf5`` in robomimic's layout, with each channel's own samples beside the frames.

robomimic calls an episode a demo. The files, in the order of the work:

- ``schema``: the names and scales that the writer and the reader agree on.
- ``closable_file``: a new HDF5 file that survives a full disk.
- ``writing``: one episode in a file of its own.
- ``assembling``: all episodes in one file.
- ``reading``: an episode read back, to compare it with its bag.
"""

from contact_rig_data.export.hdf5.assembling import assemble
from contact_rig_data.export.hdf5.reading import read
from contact_rig_data.export.hdf5.writing import write

__all__ = ["assemble", "read", "write"]
