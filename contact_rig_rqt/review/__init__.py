"""Review: every stream of a recording on one timeline, with its labels edited from the keyboard.

The data comes from ``contact_rig_data.browse.Browser``, and decisions are saved by
``contact_rig_data.labels.Review``. This package is the window around those two. All its times are
nanoseconds on the rig's clock.

The state, which the widgets follow through Qt signals:

- ``navigation``: the stretch of time in view, the cursor, and playback.
- ``editor``: what is selected, and the decisions on it.
- ``background``: builds the overview and runs the detectors, without holding up the reviewer.

The timeline:

- ``axis``: maps time to pixels, and is the base of every strip that lies along it.
- ``span_rows``: the rows of episodes, and of labels such as subtasks and phases.
- ``event_rows``: the rows of events and of disagreements.
- ``rulers``: the time ruler, the cameras' frame ticks, and the map of the whole recording.
- ``curves``: turns a lane's data into the points of its curves.
- ``trace_lane``: draws one lane of curves.
- ``timeline``: stacks all the strips.

The pictures beside it:

- ``cards``: what a camera, a gel or a pad shows at the cursor.
- ``hand_cards``: the same for hands and objects.
- ``pictures``: chooses a rig's cards, and lays them out.

The window:

- ``prompt``: a question that floats over the lanes.
- ``questions``: the commands that ask such a question.
- ``keys``: what each key does, and the list that shows it.
- ``bars``: the two bars above the timeline.
- ``desk``: puts all this together for one open recording.
- ``panel``: asks which recording to open, and then shows its desk.
"""

from contact_rig_rqt.review.panel import ReviewPanel

__all__ = ["ReviewPanel"]
