"""Reading taxonomy files."""

from functools import cache
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.taxonomy.growth import check_growth
from contact_rig.taxonomy.taxonomy import Taxonomy
from contact_rig.yaml_schema import parse, read_yaml_text

DEFAULT_FILE = Path(__file__).with_name("default.yaml")


def parse_taxonomy(text: str, source: str = "the taxonomy") -> Taxonomy:
    """The taxonomy in YAML or JSON ``text``. ``source`` names it in errors."""
    return parse(Taxonomy, text, source)


def load_taxonomy(path: Path | str | None = None) -> Taxonomy:
    """Read a file, or the shipped default, and check it against its ``previous`` version."""
    file = DEFAULT_FILE if path is None else Path(path)
    taxonomy = _read(file)
    if taxonomy.previous:
        older = DEFAULT_FILE if taxonomy.previous == "default" else file.parent / taxonomy.previous
        try:
            check_growth(_read(older), taxonomy)
        except ConfigError as error:
            raise ConfigError(f"{file}: previous: {error}") from error
    return taxonomy


@cache
def default_taxonomy() -> Taxonomy:
    """The one that is shipped, read once."""
    return load_taxonomy()


def _read(file: Path) -> Taxonomy:
    return parse_taxonomy(read_yaml_text(file), str(file))
