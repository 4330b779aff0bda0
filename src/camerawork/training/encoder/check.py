"""Preparing a whole data folder, and what is wrong with it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from camerawork.errors import UserError
from camerawork.training import team
from camerawork.training.encoder.bases import Base, NoDepthModel, Preparer
from camerawork.training.encoder.listing import Entry, list_entries


@dataclass
class Survey:
    usable: list[tuple[Entry, Path]] = field(default_factory=list)
    """Each entry with its prepared base."""
    broken_rules: dict[str, tuple[str, ...]] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    """Why, with the file's name."""

    def summary(self) -> str:
        counts = Counter(rule for rules in self.broken_rules.values() for rule in rules)
        rules = "".join(f", {count} {rule}" for rule, count in counts.items())
        return f"{len(self.usable)} base images{rules}; {len(self.skipped)} skipped."


def survey(folder: Path, preparer: Preparer) -> Survey:
    entries = [e for e in list_entries(folder) if set(e.settings) & set(preparer.settings)]
    if team.size() > 1:
        # Each process fills its share of the cache, and then all read the whole.
        _survey(entries[team.rank() :: team.size()], preparer)
        team.wait_for_all()
    return _survey(entries, preparer)


def _survey(entries: list[Entry], preparer: Preparer) -> Survey:
    found = Survey()
    for entry in tqdm(entries, "base images", disable=team.rank() > 0, delay=1):
        try:
            path = preparer.prepared(entry)
        except NoDepthModel:
            raise
        except UserError as error:
            found.skipped.append(str(error))
            continue
        found.usable.append((entry, path))
        if rules := Base.read(path).broken_rules:
            found.broken_rules[str(entry.image)] = rules
    return found
