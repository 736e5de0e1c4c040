"""Make a whole, indexed copy of a bag or a session that was cut short or damaged.

Our own reader needs no such copy of a bag that is only cut short, but most other tools do.
"""

import shutil
import stat
from collections import Counter
from pathlib import Path

from contact_rig.errors import BagError
from contact_rig.files.atomic import check_new_folder, draft_folder
from contact_rig.incidents import add_note
from contact_rig_data.bags import Reader, Writer
from contact_rig_data.session.folder import BAG_FOLDER, SESSION_FILE, bag_folders


def recover(source: Path, out: Path) -> tuple[Counter[str], Reader]:
    """Copy every whole message into one new bag. The original is not touched.

    Args:
        source: A session or a bag. A session's other files are copied too.
        out: The new folder, which appears only once it is complete.

    Returns:
        How many messages were copied on each topic, and the reader of the original, which says
        what was lost.

    Raises:
        BagError: ``out`` exists or lies inside ``source``, or the bag is not serialised as CDR.
    """
    check_new_folder(out)
    if source.resolve() in out.resolve().parents:
        raise BagError(f"{out} lies inside {source}, which is to stay as it is.")
    is_session = (source / SESSION_FILE).is_file()
    bags = bag_folders(source) if is_session else [source]
    reader = Reader(*bags, salvage=True)
    with draft_folder(out, "the copy") as copy:
        if is_session:
            _copy_other_files(source, bags, copy)
            counts = _copy_messages(reader, copy / BAG_FOLDER)
            if reader.truncated:
                add_note(copy, "This session was recovered from one that was cut short or damaged.")
        else:
            counts = _copy_messages(reader, copy)
    return counts, reader


def _copy_other_files(session: Path, bags: list[Path], copy: Path) -> None:
    """Copy a session's folder without its bags."""
    bag_names = {bag.name for bag in bags}
    shutil.copytree(session, copy, ignore=lambda *_: bag_names, copy_function=shutil.copyfile)
    # The copy takes the original's permissions, and must be writable even if that is not.
    copy.chmod(copy.stat().st_mode | stat.S_IRWXU)


def _copy_messages(reader: Reader, bag: Path) -> Counter[str]:
    """Write all that ``reader`` gives into a new bag, and return the count of each topic."""
    for name, info in reader.topics.items():
        if info.serialization != "cdr":
            raise BagError(
                f"{name} is serialised as '{info.serialization}'; only CDR is recovered."
            )
    with Writer(bag) as writer:
        for name, info in reader.topics.items():
            writer.add_topic(name, info.schema, info.latched)
        for message in reader.messages():
            writer.write(message)
    return writer.counts
