"""A moment of a recording, as people read it and as they type it.

``review --at`` and Review's question "Go to" both take the forms that ``find_moment`` reads.
"""

import re
from decimal import Decimal

from contact_rig.errors import ConfigError
from contact_rig.units import SECOND
from contact_rig_data.browse.browser import Browser
from contact_rig_data.browse.tiles import MAX_HOURS

_FORMS_HINT = (
    "Give seconds from the start (12.5), minutes and seconds (3:20.5), nanoseconds on the rig's "
    "clock (a finding's start_ns), or a channel's frame, from 0 (scene:412)."
)

_FRAME = re.compile(r"(?P<channel>[\w-]+):(?P<frame>\d{1,12})")
_TIME = re.compile(
    r"(?:(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d{1,4}):)?"
    r"(?P<number>\d{1,20}(?:[.,]\d*)?(?:e\+?\d{1,2})?)"
    r" *(?P<unit>n?s)?"
)

# A time may lie this far outside the recording, as a sample does whose latency puts it before the
# start. Chosen by judgement.
_MARGIN_NS = 5 * SECOND


def clock_text(elapsed_ns: int, digits: int = 3) -> str:
    """Return a duration as text, such as ``3:20.500``, or ``1:03:20.500`` from an hour on.

    Args:
        elapsed_ns: The duration, which may be negative.
        digits: The number of decimals of the seconds, from 0 to 9.
    """
    last_digit_units = round(abs(elapsed_ns) / 10 ** (9 - digits))
    whole_seconds, fraction = divmod(last_digit_units, 10**digits)
    whole_minutes, seconds = divmod(whole_seconds, 60)
    hours, minutes = divmod(whole_minutes, 60)
    text = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    if digits:
        text += f".{fraction:0{digits}}"
    if elapsed_ns < 0 and last_digit_units > 0:
        return f"-{text}"
    return text


def find_moment(browser: Browser, text: str) -> int:
    """Return the time, in nanoseconds on the rig's clock, that a text names.

    Args:
        browser: The recording.
        text: Seconds from the start (``12.5``), the same with minutes and perhaps hours
            (``3:20.5``), nanoseconds on the rig's clock, or a channel's frame, counted from 0
            (``scene:412``). A number without a unit is nanoseconds if no recording could last that
            many seconds.

    Raises:
        ConfigError: The text is none of those, or names a time outside the recording.
    """
    text = text.strip()
    if frame := _FRAME.fullmatch(text):
        channel = frame["channel"]
        # 3:20 is minutes and seconds, unless there is a channel called 3.
        if channel in browser.recording.rig.channels or not channel.isdigit():
            return _frame_time_ns(browser, channel, int(frame["frame"]))
    time_ns = _parse_time_ns(text, browser.start_ns)
    if not browser.start_ns - _MARGIN_NS <= time_ns <= browser.end_ns + _MARGIN_NS:
        length = clock_text(browser.end_ns - browser.start_ns)
        raise ConfigError(
            f"'{text}' is outside the recording, which lasts {length}, from {browser.start_ns} ns. "
            f"{_FORMS_HINT}"
        )
    return time_ns


def _parse_time_ns(text: str, start_ns: int) -> int:
    """Return the time on the rig's clock that a text gives, in any form but a frame."""
    match = _TIME.fullmatch(text.lower())
    if not match:
        raise ConfigError(f"'{text}' is not a time. {_FORMS_HINT}")
    hours = int(match["hours"] or 0)
    minutes = int(match["minutes"] or 0)
    # A Decimal, because a float cannot hold the clock's nanoseconds.
    value = 3600 * hours + 60 * minutes + Decimal(match["number"].replace(",", "."))
    is_nanoseconds = match["unit"] == "ns" or (not match["unit"] and value > MAX_HOURS * 3600)
    if is_nanoseconds:
        return round(value)
    return start_ns + round(value * SECOND)


def _frame_time_ns(browser: Browser, name: str, frame: int) -> int:
    """Return the time of a channel's message number ``frame``. This reads it from the start."""
    count = 0
    for _, block in browser.recording.blocks([name]):
        if frame < count + len(block):
            return int(block.time_ns[frame - count])
        count += len(block)
    raise ConfigError(f"There is no frame {frame} of '{name}', which has {count}, from 0.")
