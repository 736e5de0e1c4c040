"""Make a matplotlib figure without a display, and save it as a picture file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from contact_rig.errors import ConfigError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")


def check_format(path: Path) -> None:
    """Raise ``ConfigError`` unless the file's suffix names a picture format that we write."""
    if path.suffix.lower() not in _SUFFIXES:
        raise ConfigError(f"The plot {path} must end in {', '.join(_SUFFIXES)}.")


def new_figure(width_inches: float, height_inches: float) -> "Figure":
    """Return an empty figure that needs no display."""
    from matplotlib.figure import Figure  # Deferred to keep start-up light.

    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def save_figure(figure: "Figure", path: Path, dpi: int = 100, **options: Any) -> None:
    """Write a figure in the format that the suffix names. ``options`` go to ``savefig``.

    Raises:
        ConfigError: The file cannot be written.
    """
    try:
        figure.savefig(path, dpi=dpi, **options)
    except OSError as error:
        raise ConfigError(f"Cannot write the plot {path}: {error.strerror}.") from error
