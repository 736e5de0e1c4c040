"""Random access to a recording for display: envelopes, native samples and frames. It has no Qt.

``Browser`` gives any stretch of a recording at any zoom. A short stretch is read from the bag
itself, in *tiles* of one second. A long one is drawn from the *overview*, which is built in the
background and keeps each channel's least and greatest value in each bin of time.

What is drawn. Monitor uses these too:

- ``traces``: the few columns that each kind of channel puts on a timeline.
- ``lanes``: which traces share an axis, and in what order the axes come.
- ``bands``: a channel over a stretch of time, ready to draw, and the steps of a command.

How it is read:

- ``tiles``: which tiles hold a stretch of time, and reading them past any damage.
- ``tile_cache``: the tiles that were looked at last.
- ``overview``: the envelopes and gaps of the whole recording.
- ``commands``: commands, which hold from before a view.
- ``browser``: all of that behind one class.

What is built on it:

- ``moment``: times as people type and read them.
- ``stage``: the hands and objects of one moment, in 3D.

``session_plot`` stands alone: it saves a picture of a short session.
"""

from contact_rig_data.browse.bands import Band
from contact_rig_data.browse.browser import Browser
from contact_rig_data.browse.lanes import Lane, plan_lanes
from contact_rig_data.browse.moment import clock_text, find_moment

__all__ = ["Band", "Browser", "Lane", "clock_text", "find_moment", "plan_lanes"]
