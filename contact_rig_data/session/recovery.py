"""A whole, indexed copy of a bag or a session that was cut short."""

import shutil
from collections import Counter
from pathlib import Path

from contact_rig.errors import BagError
from contact_rig.files.atomic import check_new_folder, draft_folder
from contact_rig.incidents import add_note
from contact_rig_data.bags import Reader, Writer
from contact_rig_data.session.description import BAG_FOLDER, SESSION_FILE, bag_folders


def recover(source: Path, out: Path) -> tuple[Counter[str], Reader]:
    """Copy every whole message. Returns the count per topic, and the original's reader.

    The copy appears only once it is complete, and the original is not touched.
    """
    check_new_folder(out)
    if source.resolve() in out.resolve().parents:
        raise BagError(f"{out} lies inside {source}, which is to stay as it is.")
    is_session = (source / SESSION_FILE).is_file()
    bags = bag_folders(source) if is_session else [source]
    reader = Reader(*bags, salvage=True)
    with draft_folder(out, "the copy") as copy:
        if is_session:
            names = {bag.name for bag in bags}
            shutil.copytree(source, copy, ignore=lambda *_: names, copy_function=shutil.copyfile)
            copy.chmod(copy.stat().st_mode | 0o700)
        counts = _copy(reader, copy / BAG_FOLDER if is_session else copy)
        if is_session and reader.truncated:
            add_note(copy, "This session was recovered from one that was cut short or damaged.")
    return counts, reader


def _copy(reader: Reader, bag: Path) -> Counter[str]:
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
