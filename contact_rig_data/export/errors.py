"""The errors that stop an export. Exit status 2 means bad input, and 1 means bad data."""

from contact_rig.errors import ContactRigError

# An error or a warning names at most this many joints or columns, and counts the others. That
# shows a whole arm with its gripper.
MOST_NAMED_COLUMNS = 8
# The same for episodes. Chosen by judgement.
MOST_NAMED_EPISODES = 20

EXPORT_TOGETHER = "Export all the bags together to a new folder"
"""The cure for a bag that does not fit the dataset to which it is appended."""


class ExportError(ContactRigError):
    """The bags cannot make the dataset that was asked for."""


class NoEpisodeError(ExportError):
    """The bags were read, and none of their episodes may be exported."""

    exit_status = 1


class WrongActionError(ExportError):
    """The commands that the dataset's action holds are not what moved the robot in a bag."""

    exit_status = 1


class VerificationError(ContactRigError):
    """What was written differs from the bag."""

    exit_status = 1
