"""A newer taxonomy only adds, so that old labels keep their meaning and their number."""

from collections.abc import Iterator
from dataclasses import replace

from contact_rig.errors import ConfigError
from contact_rig.taxonomy.taxonomy import GROUPS, Taxonomy


def check_growth(old: Taxonomy, new: Taxonomy) -> None:
    """Raise ``ConfigError``, with every breach, unless ``new`` is ``old`` or only adds to it."""
    problems = [problem for group in GROUPS for problem in _lost(group, old, new)]
    problems += _redefined(old, new)
    same = replace(new, name=old.name, previous=old.previous) == old
    if new.version <= old.version and not same:
        problems.append(f"its version must be above {old.version}")
    if problems:
        raise ConfigError(
            f"'{new.name}' version {new.version} may only add to '{old.name}' version "
            f"{old.version}, but {'; '.join(problems)}."
        )


def _lost(group: str, old: Taxonomy, new: Taxonomy) -> Iterator[str]:
    before, after = old.labels(group), new.labels(group)
    if missing := [label for label in before if label not in after]:
        yield f"{group} has lost {', '.join(missing)}"
    elif moved := [was for was, now in zip(before, after, strict=False) if was != now]:
        yield f"{moved[0]} has moved in {group} (add labels at the end)"


def _redefined(old: Taxonomy, new: Taxonomy) -> Iterator[str]:
    for name, task in old.tasks.items():
        if new.tasks.get(name, task) != task:
            yield f"the task {name} has changed (give the new one a new name)"
    for name, thing in old.objects.items():
        if new.objects.get(name, thing) != thing:
            yield f"the object {name} has changed (give the new one a new name)"
