"""From the cues of many detectors to one event for each physical event.

- `ledger.py`: events under construction, with their times, confidence and IDs.
- `contacts.py`: the onsets, releases and regrasps of one hand.
- `slips.py`: the slips of one hand.
- `hand.py`: routes each cue of a hand, finds set-downs, and reports the contact state.
"""
