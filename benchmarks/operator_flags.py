"""How often coverage flags an operator in synthetic campaigns, with and without a true difference.

Operators favour different tasks and objects, and these differ in force, duration and success.

./rig run python benchmarks/operator_flags.py [--campaigns N]
"""

import argparse
from collections.abc import Iterator

import numpy as np

from contact_rig.units import SECOND
from contact_rig_cli.output import print_table
from contact_rig_data.campaign.comparison import ALPHA, compare_operators
from contact_rig_data.campaign.facts import EpisodeFacts

# The episodes in each session.
EPISODES = 20
# How many combinations of task and object there are.
KINDS = 8
# The standard deviation of the logarithm of force and of duration, from episode to episode.
SCATTER = 0.25
# How many sessions each operator has.
Counts = tuple[int, ...]
# Each operator's sessions, and the standard deviation of a session's own effect.
DESIGNS = (
    *(((4,) * 5, day) for day in (0.0, 0.1, 0.25)),
    *((counts, day) for counts in ((2,) * 5, (2, 2), (2, 1, 1, 1, 1)) for day in (0.1, 0.25)),
    ((1,) * 5, 0.1),
)


def campaign(seed: int, counts: Counts, day: float, excess: float) -> Iterator[EpisodeFacts]:
    """Yield the episodes of one synthetic campaign.

    Args:
        seed: Decides every random number.
        counts: How many sessions each operator has.
        day: The standard deviation of a session's own effect.
        excess: The factor on the first operator's force.
    """
    random = np.random.default_rng(seed)
    levels = random.normal([1.5, 2, 1.5], [0.6, 0.6, 1], (KINDS, 3))
    for operator, sessions in enumerate(counts):
        liking = random.dirichlet(np.ones(KINDS))
        for session in range(sessions):
            today = random.normal(0, day, 3) * (1, 1, 4)
            for index, kind in enumerate(random.choice(KINDS, EPISODES, p=liking)):
                force, seconds = np.exp((levels[kind] + today)[:2] + random.normal(0, SCATTER, 2))
                success = random.logistic() < levels[kind, 2] + today[2]
                yield EpisodeFacts(
                    f"{operator}/{session}",
                    index,
                    0,
                    int(seconds * SECOND),
                    task=str(kind % 2),
                    outcome="success" if success else "failure",
                    object=str(kind // 2),
                    operator=str(operator),
                    force_n=force * (excess if operator == 0 else 1),
                )


def outcomes(seed: int, counts: Counts, day: float) -> tuple[bool, ...]:
    """Return whether a difference is flagged and whether one is unconfirmed.

    The first two are for a campaign with no true difference, and the last two for the planted
    difference in a campaign that has one.
    """
    alike = compare_operators(list(campaign(seed, counts, day, 1.0)))
    unlike = compare_operators(list(campaign(seed, counts, day, 1.5)))
    planted = [row for row in unlike if (row.group, row.measure) == ("0", "force")]
    return (
        any(row.flagged for row in alike),
        any(row.unconfirmed for row in alike),
        any(row.flagged for row in planted),
        any(row.unconfirmed for row in planted),
    )


def main() -> None:
    """Print how often each outcome occurs, for each design of campaign."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=500)
    seeds = range(parser.parse_args().campaigns)
    rows = []
    for counts, day in DESIGNS:
        rates = np.mean([outcomes(seed, counts, day) for seed in seeds], axis=0)
        rows.append([" ".join(map(str, counts)), day, *(f"{100 * rate:.1f}" for rate in rates)])
    print(f"Percentages of {len(seeds)} campaigns a row, at a level of {ALPHA:.0%}\n")
    head = "sessions", "session effect", "false flag", "unconfirmed", "+50% flagged", "unconfirmed"
    print_table(head, rows)


if __name__ == "__main__":
    main()
