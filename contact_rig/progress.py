"""The progress bar that commands show on stderr."""

import sys
from typing import Any

_BAR_FORMAT = "{desc}: {n}%|{bar}| {elapsed}<{remaining}"


class ProgressBar:
    """Shows one stage of work after another. It is a context manager, which ends an open bar.

    Args:
        lasting: Whether the progress is worth keeping. A finished bar then stays on a terminal,
            and a pipe or a file gets a line for each tenth. Otherwise a finished bar is erased,
            and nothing is written unless stderr is a terminal.
    """

    def __init__(self, lasting: bool = False) -> None:
        self._lasting = lasting
        self._bar: Any = None
        self._logged: tuple[str, int] | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def show(self, label: str, share: float) -> None:
        """Show that ``share``, from 0 to 1, of the stage is done. A share of 1 ends the stage."""
        percent = int(100 * share)
        if sys.stderr.isatty():
            self._draw(label, percent)
        elif self._lasting:
            self._log(label, percent)

    def close(self) -> None:
        """End the current stage's bar, if there is one."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _draw(self, label: str, percent: int) -> None:
        if self._bar is None:
            from tqdm import tqdm  # Deferred to keep start-up light.

            self._bar = tqdm(
                desc=label, total=100, leave=self._lasting, bar_format=_BAR_FORMAT, miniters=0
            )
        self._bar.set_description_str(label, refresh=False)
        self._bar.update(percent - self._bar.n)
        if percent >= 100:
            self.close()

    def _log(self, label: str, percent: int) -> None:
        tenth = (label, percent // 10)
        if tenth != self._logged:
            print(f"{label}: {percent}%", file=sys.stderr, flush=True)
        self._logged = tenth
