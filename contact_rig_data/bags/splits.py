"""What a file's name says about the recording that it is a split of.

rosbag2 has named its splits ``run_3.mcap``, and now names them ``3_run_2025_10_09-08_54_35.mcap``.
ROS 1 names them ``run_2017-12-29-01-43-23_3.bag``. Each date is when that split was begun.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_NUMBER = r"(?P<number>\d{1,9})"
_DATE = r"\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d"
_ROS1_DATE = r"\d{4}(?:-\d\d){5}"
_FORMS = (
    rf"{_NUMBER}_(?:.*_)?(?P<date>{_DATE})\.(?:mcap|db3)",
    rf".*(?P<date>{_ROS1_DATE})_{_NUMBER}\.bag",
    rf".*_{_NUMBER}(?<!{_DATE})\.(?:mcap|db3|bag)",  # A date's seconds are no split's number.
)


@dataclass(frozen=True)
class SplitName:
    """A file's name, taken apart.

    Attributes:
        series: What the names of one recording's splits share, with ``/`` for the number.
        number: From 0. A file that is no split has 0.
        date: As text that sorts by time; empty if the name has none.
    """

    series: str
    number: int = 0
    date: str = ""

    @classmethod
    def of(cls, name: str) -> "SplitName":
        """The same whether or not the file is compressed."""
        name = name.removesuffix(".zstd")
        for form in _FORMS:
            if match := re.fullmatch(form, name, re.IGNORECASE):
                series = f"{name[: match.start('number')]}/{name[match.end('number') :]}"
                date = match.groupdict().get("date", "")
                return cls(
                    series.replace(date, "*") if date else series, int(match["number"]), date
                )
        return cls(name)

    @property
    def following(self) -> str:
        """The name of the next split, with ``*`` for a date."""
        return self.series.replace("/", str(self.number + 1))


def recordings(files: Iterable[Path]) -> list[list[Path]]:
    """The files of each recording, in order.

    Dated splits of different recordings may share a series, as all with the default name do. In
    order of date, a number that does not rise then begins another recording.
    """
    names = {file: SplitName.of(file.name) for file in files}
    found: list[list[Path]] = []
    previous = None
    for file in sorted(names, key=lambda f: (names[f].series, names[f].date, names[f].number, f)):
        name = names[file]
        if previous and previous.series == name.series and previous.number < name.number:
            found[-1].append(file)
        else:
            found.append([file])
        previous = name
    return found
