"""The two runs, without the label and with it, and the search for rare groups."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pellucid.pdd.address import Address, sizes_of
from pellucid.pdd.conjunctions import conjunctions
from pellucid.pdd.growth import Pattern, Search
from pellucid.pdd.residuals import SIGNIFICANT, Pairs
from pellucid.pdd.spaces import (
    MAX_SEARCHED,
    Spaces,
    completed,
    links_among,
    noise_level,
    subgroups,
    threshold_for,
)

MAX_UNITS = 30
MAX_FAINT_UNITS = 10
MAX_SUBGROUPS = 4
MAX_FAINT_TRIES = 200
MAX_BORROWED = 2
FAINT_RESIDUAL = 3.0
MAX_UNITS_OF_CLASS = 3
MAX_RARE_GROUPS = 10
RARE_SHARE = 0.1
LEAST_RARE_ITEMS = 3
# A subgroup that shares more of its leading items with an earlier one repeats it.
REPEATING_SHARE = 0.75


@dataclass(frozen=True)
class Unit:
    """A disentangled space unit: a subgroup, its patterns, and in a labelled run its class."""

    code: tuple[int, int, int]
    members: list[int]
    patterns: list[Pattern]
    class_: int = -1


@dataclass
class Miner:
    """Mines the `items` of an address table. `stopped` tells whether a limit cut the search."""

    address: Address
    items: NDArray
    search: Search
    rng: np.random.Generator
    stopped: bool = False
    _places: list[tuple[int, int]] = field(default_factory=list)
    _units: list[Unit] = field(default_factory=list)

    def without_label(self) -> list[Unit]:
        """Return the units of the spaces, and then those that are too faint for a space."""
        own = self.address.only(self.items)
        pairs, spaces = self._disentangle(own)
        links, taken = links_among(pairs, spaces.threshold), np.zeros(len(self.items), dtype=bool)
        for _, group in spaces.groups(own.owners):
            for core in self._first(subgroups(group, taken, links, pairs.residuals), MAX_SUBGROUPS):
                members = completed(core, own)
                patterns = self.search.among(self.address, self._named(members))
                self._add(spaces.nearest(members), members, patterns)
                taken[members] = True
        self._units = self._first(iter(self._units), MAX_UNITS)
        for members, patterns in self._first(
            self._faint(own, ~taken, pairs=pairs), MAX_FAINT_UNITS
        ):
            self._add(spaces.nearest(members), members, patterns)
            taken[members] = True
        for members in self._first(conjunctions(own, ~taken, len(taken)), MAX_FAINT_UNITS):
            patterns = self.search.among(self.address, self._named(members))
            self._add(spaces.nearest(members), members, patterns)
        return self._units

    def with_label(self, classes: NDArray, n_classes: int) -> list[Unit]:
        """Return, for each class, the subgroups that go with it when the label is an attribute."""
        own = self.address.only(self.items).with_classes(classes, n_classes)
        pairs, spaces = self._disentangle(own)
        groups, n_items = list(spaces.groups(own.owners)), len(self.items)
        for class_, item in enumerate(range(n_items, n_items + n_classes)):
            strengths = pairs.residuals[item, :n_items]
            leading = np.flatnonzero(strengths > SIGNIFICANT)
            leading = leading[np.argsort(-strengths[leading], kind="stable")]
            leading = leading[strengths[leading] >= min(spaces.threshold, strengths.max() / 2)]
            # A small class has little weight in any component, and must not be lost for that.
            found = [(spaces.nearest([item]), leading)]
            found += [(place, leading[group[leading]]) for place, group in groups if group[item]]
            n_before = len(self._units)
            for place, members in found:
                if len(members) and len(self._units) < n_before + MAX_UNITS_OF_CLASS:
                    patterns = self.search.with_class(
                        self.address, self._named(members), own.bits[item], own.known[item]
                    )
                    self._add(place, members.tolist(), patterns, class_)
        return self._units

    def rare_groups(self, known: list[Unit], n_searched: int) -> list[list[int]]:
        """Return small groups' values that none of the `known` units has: rare ones, then common.

        `n_searched` counts the items of all columns, since the mined ones were chosen among them.
        """
        own = self.address.only(self.items)
        free = ~np.isin(self.items, [item for unit in known for item in unit.members])
        rare = free & (sizes_of(own.bits) <= RARE_SHARE * own.n_rows)
        groups = []
        if len(np.unique(own.owners[rare])) >= LEAST_RARE_ITEMS:
            needed = np.isin(own.owners, own.owners[rare])
            part = Miner(self.address, self.items[needed], self.search, self.rng)
            found = part._faint(own.only(needed), rare[needed], n_searched)
            groups = [
                list(each[0].items) for _, each in found if len(each[0].items) >= LEAST_RARE_ITEMS
            ]
        free &= ~np.isin(self.items, [item for group in groups for item in group])
        groups += map(self._named, conjunctions(own, free, n_searched))
        kept, seen = [], np.zeros_like(own.bits[0])
        for group, rows in zip(groups, self.address.covers(groups), strict=True):
            if 2 * sizes_of(rows & seen) < sizes_of(rows) <= RARE_SHARE * own.n_rows:
                kept.append(group)
                seen |= rows
        return self._first(iter(kept), MAX_RARE_GROUPS)

    def _disentangle(self, own: Address) -> tuple[Pairs, Spaces]:
        pairs = Pairs.of(own)
        noise = noise_level(own, self.rng)
        return pairs, Spaces.of(pairs.residuals, noise, threshold_for(own.n_rows))

    def _faint(
        self, own: Address, free: NDArray, n_searched: int = 0, pairs: Pairs | None = None
    ) -> Iterator[tuple[list[int], list[Pattern]]]:
        """Yield subgroups whose best pattern chance would not give among all of its length."""
        pairs = pairs or Pairs.of(own)
        threshold = max(FAINT_RESIDUAL, threshold_for(own.n_rows))
        links = links_among(pairs, threshold) & free & free[:, None]
        for core in self._first(subgroups(free, ~free, links, pairs.residuals), MAX_FAINT_TRIES):
            members = completed(core, own)
            # Rows with many values of another unit are a part of it, and their own values are new.
            if np.count_nonzero(~free[members]) > MAX_BORROWED:
                members = core
            patterns = self.search.among(self.address, self._named(members))
            if patterns and patterns[0].beats_chance(n_searched or len(free)):
                yield members, patterns

    def _add(
        self, place: tuple[int, int], members: list[int], patterns: list[Pattern], class_: int = -1
    ) -> None:
        named, others = self._named(members), [u for u in self._units if u.class_ == class_]
        leading = set(named[:MAX_SEARCHED])
        listed = {frozenset(pattern.items) for unit in others for pattern in unit.patterns}
        shared = (len(leading.intersection(unit.members[:MAX_SEARCHED])) for unit in others)
        if max(shared, default=0) > REPEATING_SHARE * len(leading):
            return
        if patterns and frozenset(patterns[0].items) not in listed:
            self._places.append(place)
            code = (place[0] + 1, place[1] + 1, Counter(self._places)[place])
            new = [pattern for pattern in patterns if frozenset(pattern.items) not in listed]
            self._units.append(Unit(code, named, new, class_))

    def _named(self, members: list[int] | NDArray) -> list[int]:
        return self.items[members].tolist()

    def _first(self, found: Iterator, limit: int) -> list:
        first = list(islice(found, limit + 1))
        self.stopped |= len(first) > limit
        return first[:limit]
