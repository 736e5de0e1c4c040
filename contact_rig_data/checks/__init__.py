"""The replay check of a session: is its data whole, and does it agree in time?"""

from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.result import Result
from contact_rig_data.checks.run import check

__all__ = ["Finding", "Result", "check"]
