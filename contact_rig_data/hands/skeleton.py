"""The 21 keypoints of a hand, its 20 bones, and the angles between them.

The order is that of MediaPipe, OpenPose and COCO-WholeBody. Keypoint 0 is the wrist. Then come four
for each finger, from its base to its tip, beginning with the thumb. A finger's joints are the MCP
(the knuckle), the PIP and the DIP; the thumb's are the CMC, the MCP and the IP.

Bone ``i`` ends at keypoint ``i + 1``. So each finger has four bones, of which the first runs from
the wrist through the palm.
"""

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.samples import Floats, Mask
from contact_rig_data.hands.geometry import dot_products, unit_vectors, vector_lengths

FINGERS = ("thumb", "index", "middle", "ring", "little")
# The name of each keypoint, such as `index_tip`.
KEYPOINT_NAMES = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{joint}" for finger in FINGERS[1:] for joint in ("mcp", "pip", "dip", "tip")),
)
# A finger has this many bones, and as many keypoints.
BONES_PER_FINGER = 4

# The keypoints at the base and at the far end of each bone.
BONES = (
    (0, 1), (1, 2), (2, 3), (3, 4),
    (0, 5), (5, 6), (6, 7), (7, 8),
    (0, 9), (9, 10), (10, 11), (11, 12),
    (0, 13), (13, 14), (14, 15), (15, 16),
    (0, 17), (17, 18), (18, 19), (19, 20),
)  # fmt: skip
BONE_BASES = [base for base, _ in BONES]
BONE_ENDS = [end for _, end in BONES]

# Half the thickness of the flesh round each bone of an adult's hand. Chosen by judgement.
BONE_RADII_M = np.array([0.012, 0.010, 0.009, 0.008] * len(FINGERS))
# How far from the truth a usable tracker may put a keypoint. Chosen by judgement.
JOINT_ERROR_M = 0.010

# A small child's hand, from the wrist along the bones to the middle finger's tip.
_MIN_HAND_LENGTH_M = 0.09
# The largest adult's hand, measured in the same way.
_MAX_HAND_LENGTH_M = 0.28
# A finger is bent if it turns by more than this. Chosen by judgement.
_BENT_DEG = 20.0
# This many fingers cannot all be bent backwards, so they show on which side the palm is.
_MIN_BENT_FINGERS = 3

_WRIST = KEYPOINT_NAMES.index("wrist")
_INDEX_KNUCKLE = KEYPOINT_NAMES.index("index_mcp")
_MIDDLE_KNUCKLE = KEYPOINT_NAMES.index("middle_mcp")
_LITTLE_KNUCKLE = KEYPOINT_NAMES.index("little_mcp")
# From the thumb's CMC to its tip.
_THUMB_KEYPOINTS = slice(1, 5)
# The three bones between those keypoints.
_THUMB_BONES = slice(1, 4)
# From the wrist to the middle finger's tip.
_MIDDLE_FINGER_BONES = slice(8, 12)


def bone_vectors(points: Floats) -> Floats:
    """Return the (..., 20, 3) vectors from each bone's base to its end, of (..., 21, 3) points."""
    return np.asarray(points[..., BONE_ENDS, :] - points[..., BONE_BASES, :])


def bone_lengths(points: Floats) -> Floats:
    """Return the (..., 20) lengths of the bones of (..., 21, 3) keypoints."""
    return vector_lengths(bone_vectors(points))


def check_hand_size(points: Floats, subject: str) -> None:
    """Refuse keypoints that cannot be in metres, because no hand has that size.

    Args:
        points: (N, 21, 3) keypoints. They pass if the middle finger is never known.
        subject: What the error calls them, such as ``Channel 'right'``.

    Raises:
        ChannelError: The median hand is too small or too large.
    """
    lengths_m = bone_lengths(points)[:, _MIDDLE_FINGER_BONES].sum(axis=1)
    lengths_m = lengths_m[np.isfinite(lengths_m)]
    if not len(lengths_m):
        return
    length_m = np.median(lengths_m)
    if not _MIN_HAND_LENGTH_M <= length_m <= _MAX_HAND_LENGTH_M:
        raise ChannelError(
            f"{subject} measures {length_m:.3g} m from wrist to middle fingertip, and a hand has "
            f"{_MIN_HAND_LENGTH_M:g} to {_MAX_HAND_LENGTH_M:g}. Check its unit; pixels belong in a "
            "hand_2d channel."
        )


def finger_angles(points: Floats) -> tuple[Floats, Floats]:
    """Measure how each joint of the four fingers is bent. The thumb is left out.

    Each joint is taken as a hinge whose axis runs across the palm. Flexion is the turn about that
    axis. The sideways bend is how far the next bone leaves the hinge's plane.

    Args:
        points: (N, 21, 3) keypoints.

    Returns:
        The flexion and the sideways bend in degrees, each (N, 4, 3): by frame, by finger from the
        index on, and by joint (MCP, PIP, DIP). Flexion towards the palm is positive for a right
        hand, and negative for a left one.
    """
    directions = unit_vectors(bone_vectors(points)).reshape(-1, len(FINGERS), BONES_PER_FINGER, 3)
    before_joint = directions[:, 1:, :-1]
    after_joint = directions[:, 1:, 1:]
    along_palm = unit_vectors(points[:, _MIDDLE_KNUCKLE] - points[:, _WRIST])
    knuckle_line = points[:, _INDEX_KNUCKLE] - points[:, _LITTLE_KNUCKLE]
    across_palm = _perpendicular_direction(knuckle_line, along_palm)

    hinge = _perpendicular_direction(across_palm[:, None, None], before_joint)
    bending_direction = np.cross(hinge, before_joint)
    flexion_rad = np.arctan2(
        dot_products(after_joint, bending_direction), dot_products(after_joint, before_joint)
    )
    sideways_rad = np.arcsin(np.clip(dot_products(after_joint, hinge), -1, 1))
    return np.degrees(flexion_rad), np.degrees(sideways_rad)


def thumb_angles(points: Floats) -> Floats:
    """Return the thumb's (N, 2) unsigned bend in degrees at MCP and IP, of (N, 21, 3) points."""
    directions = unit_vectors(bone_vectors(points)[:, _THUMB_BONES])
    cosines = dot_products(directions[:, :-1], directions[:, 1:])
    return np.asarray(np.degrees(np.arccos(np.clip(cosines, -1, 1))))


def handedness(points: Floats) -> Floats:
    """Tell from its shape whether a hand is a right or a left one.

    The palm is on the side where the thumb is, and to which most fingers bend.

    Args:
        points: (N, 21, 3) keypoints in metres.

    Returns:
        (N,) 1 for a right hand, -1 for a left one, and 0 where the hand is too flat to tell.
    """
    flexion_deg, _ = finger_angles(points)
    from_wrist = points - points[:, :1]
    palm_normal = unit_vectors(
        np.cross(from_wrist[:, _INDEX_KNUCKLE], from_wrist[:, _LITTLE_KNUCKLE])
    )
    thumb_height_m = dot_products(from_wrist[:, _THUMB_KEYPOINTS].mean(axis=1), palm_normal)

    sides = np.zeros(len(points))
    sides[_looks_right_handed(flexion_deg, thumb_height_m)] += 1
    # A left hand is the mirror image, in which both measures change their sign.
    sides[_looks_right_handed(-flexion_deg, -thumb_height_m)] -= 1
    return sides


def _looks_right_handed(flexion_deg: Floats, thumb_height_m: Floats) -> Mask:
    """Return the frames in which the fingers and the thumb both show a right hand's palm."""
    curled_fingers = (flexion_deg[:, :, 1] > _BENT_DEG).sum(axis=1)  # At the PIP alone.
    leaning_fingers = (flexion_deg.sum(axis=2) > _BENT_DEG).sum(axis=1)  # Over all three joints.
    is_curled = curled_fingers >= _MIN_BENT_FINGERS
    is_leaning = leaning_fingers >= _MIN_BENT_FINGERS
    # Leaning is the weaker sign, so it counts only if the thumb's side is beyond tracking error.
    thumb_is_clear = thumb_height_m > JOINT_ERROR_M
    return np.asarray((is_curled & (thumb_height_m > 0)) | (is_leaning & thumb_is_clear))


def _perpendicular_direction(vectors: Floats, directions: Floats) -> Floats:
    """Return the unit vector along the part of each vector that is square to a unit direction."""
    return unit_vectors(vectors - dot_products(vectors, directions)[..., None] * directions)
