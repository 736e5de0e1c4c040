"""How well sets of labels agree, and where they do not.

A *party* is whoever gave one set: a reviewer, the detectors, the operator, or the author of a file.
``gather`` finds the parties' sets, and ``measure`` compares them.

- ``parties``: from files and recordings to the sets that are about each recording.
- ``events``: agreement on events: F1, the differences in time, and the events that a party lacks.
- ``spans``: agreement on labels that last: Cohen's kappa and Krippendorff's alpha.
- ``report``: all the figures, pooled over the recordings.
"""

from contact_rig_data.agreement.parties import Comparison, gather
from contact_rig_data.agreement.report import measure

__all__ = ["Comparison", "gather", "measure"]
