"""What the usual licences of data permit, by SPDX ID. This is a screen, and no legal advice."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from contact_rig_data.campaign.campaign_file import LicenceUse

# The known licences' SPDX IDs, by the widest use that they permit and by their conditions.
_IDS_BY_TERMS: dict[tuple[LicenceUse, str], tuple[str, ...]] = {
    ("commercial", ""): ("CC0-1.0", "PDDL-1.0", "Unlicense", "MIT-0", "0BSD"),
    ("commercial", "attribution"): (
        "CC-BY-2.0", "CC-BY-2.5", "CC-BY-3.0", "CC-BY-4.0", "ODC-By-1.0",
        "MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "ISC",
        "CDLA-Permissive-1.0", "CDLA-Permissive-2.0", "O-UDA-1.0",
    ),
    ("commercial", "attribution, computational use only"): ("C-UDA-1.0",),
    ("commercial", "attribution, share alike"): (
        "CC-BY-SA-3.0", "CC-BY-SA-4.0", "ODbL-1.0", "CDLA-Sharing-1.0",
    ),
    ("commercial", "attribution, no derivatives shared"): ("CC-BY-ND-3.0", "CC-BY-ND-4.0"),
    ("research", "attribution"): ("CC-BY-NC-2.0", "CC-BY-NC-3.0", "CC-BY-NC-4.0"),
    ("research", "attribution, share alike"): (
        "CC-BY-NC-SA-2.0", "CC-BY-NC-SA-3.0", "CC-BY-NC-SA-4.0",
    ),
    ("research", "attribution, no derivatives shared"): ("CC-BY-NC-ND-3.0", "CC-BY-NC-ND-4.0"),
}  # fmt: skip

# The Hugging Face Hub names a licence by its SPDX ID in lower case, except for these.
_HUB_NAMES = {
    "ODC-By-1.0": "odc-by",
    "ODbL-1.0": "odbl",
    "PDDL-1.0": "pddl",
    "C-UDA-1.0": "c-uda",
    "O-UDA-1.0": "other",
    "MIT-0": "other",
    "0BSD": "other",
    "CC-BY-ND-3.0": "other",
}


class Licence(NamedTuple):
    """What a licence permits.

    Attributes:
        spdx: Its SPDX ID.
        use: The widest use that it permits. ``commercial`` includes research.
        conditions: What it asks in return, in a few words.
        hub_name: Its name on the Hugging Face Hub.
    """

    spdx: str
    use: LicenceUse
    conditions: str
    hub_name: str

    @property
    def terms(self) -> str:
        """Its use and its conditions, in a few words."""
        use = "commercial use permitted" if self.use == "commercial" else "non-commercial use only"
        return f"{use}; {self.conditions}" if self.conditions else use


# The known licences, by SPDX ID in lower case.
_KNOWN_LICENCES = {
    spdx.lower(): Licence(spdx, use, conditions, _HUB_NAMES.get(spdx, spdx.lower()))
    for (use, conditions), ids in _IDS_BY_TERMS.items()
    for spdx in ids
}


def find_licence(text: str, declared: Mapping[str, LicenceUse] | None = None) -> Licence | None:
    """Return the licence that ``text`` names; None if it is unknown.

    Args:
        text: An SPDX ID in any case, perhaps with spaces or underscores for its hyphens.
        declared: What further licences permit. It cannot change a known one.
    """
    further = {
        _normalised_id(name): Licence(name, use, conditions="", hub_name="other")
        for name, use in (declared or {}).items()
    }
    wanted = _normalised_id(text)
    return _KNOWN_LICENCES.get(wanted) or further.get(wanted)


def _normalised_id(text: str) -> str:
    return re.sub(r"[\s_]+", "-", text.strip().lower())
