"""The knowledge base: the tables of a discovery's units, patterns and rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.pdd.address import Address, sizes_of
from pellucid.pdd.discovery import ALPHA, Discovery
from pellucid.pdd.entities import STATUSES, Clusters, class_status, follows_free_run, tally
from pellucid.pdd.mining import Miner, Unit
from pellucid.pdd.study import Study

MAX_SUMMARY = 30


class Knowledge:
    """Matches every row against a discovery. With `trusting`, no pattern needs confirmation."""

    def __init__(self, study: Study, found: Discovery, *, trusting: bool) -> None:
        self.study, self.found, self.tests = study, found, found.tests
        self.address = Address.of(found.binning, study.table)
        self.codes = np.array([_code(unit) for unit in found.units], dtype=object)
        self.covers = self.address.covers(list(self.tests["items"]))
        self.confirmed = (self.tests["p_value"] <= ALPHA).to_numpy()
        self.linked = (self.tests["label_p_value"] <= ALPHA).to_numpy()
        self.speaks = self.tests["class_"].to_numpy() >= 0 if trusting else self.linked
        self.holdings = tally(
            self.address, self.covers, self.tests["unit"].to_numpy(), len(self.codes)
        )
        self.rare = self._rare_groups()

    def patterns(self) -> pd.DataFrame:
        """Return the complete pattern space."""
        tests = self.tests
        table = pd.DataFrame(
            {
                "dsu": self.codes[tests["unit"]],
                **self._described("pattern", list(tests["items"])),
                "support": sizes_of(self.covers),
                "residual": tests["residual"],
                "held_out_support": tests["held_out_support"].astype("Int64"),
                **tests[["effect_size", "p_value"]],
                "confirmed": self.confirmed,
            }
        )
        if not self.study.class_names:
            return table
        return table.assign(
            with_label=tests["with_label"],
            label=self._class_names(tests["class_"]),
            **tests[["label_share", "label_p_value"]],
            label_confirmed=self.linked,
        )

    def summary(self) -> NDArray:
        """Return the numbers of the patterns to show: each distinct unit's best confirmed one.

        The two runs take turns, and so do the classes. Patterns of absences alone come last.
        """
        best = self.tests[self.confirmed & self.found.distinct[self.tests["unit"]]].drop_duplicates(
            "unit"
        )
        best = best[~best["items"].map(frozenset).duplicated().to_numpy()]
        values = [value for _, value in self.found.binning.items]
        best = best.assign(
            empty=~best["with_label"]
            & np.array(
                [all(values[at] == "absent" for at in items) for items in best["items"]], dtype=bool
            ),
            rank=best.groupby(["with_label", "class_"]).cumcount() * best["with_label"],
        ).sort_values(["empty", "rank"], kind="stable")
        best["turn"] = best.groupby("with_label").cumcount()
        shown = best.sort_values(["empty", "turn"], kind="stable")[:MAX_SUMMARY]
        shown = shown.assign(purity=-shown["label_share"].where(shown["with_label"]))
        return shown.sort_values(["purity", "empty", "unit"]).index.to_numpy()

    def units(self) -> pd.DataFrame:
        """Return the knowledge space: each unit's union pattern, and its rows by class."""
        binning, by_unit = self.found.binning, self.tests["unit"].to_numpy()
        unions = [
            [at for at in unit.members if any(at in each.items for each in unit.patterns)]
            for unit in self.found.units
        ]
        table = pd.DataFrame(
            {
                "dsu": self.codes,
                **self._described("union", unions),
                "subgroup": [
                    ", ".join(binning.texts[at] for at in unit.members) for unit in self.found.units
                ],
                "n_patterns": np.bincount(by_unit, minlength=len(unions)),
                "n_confirmed": np.bincount(by_unit[self.confirmed], minlength=len(unions)),
                "distinct": self.found.distinct,
                "support": np.count_nonzero(self.holdings, axis=1),
            }
        )
        if not self.study.class_names:
            return table
        table["label"] = self._class_names([unit.class_ for unit in self.found.units])
        counts = {
            f"rows of {name}": np.count_nonzero(self.holdings[:, self.study.classes == at], axis=1)
            for at, name in enumerate(self.study.class_names)
        }
        return pd.concat([table, pd.DataFrame(counts)], axis=1)

    def rare_groups(self) -> pd.DataFrame:
        """Return the groups that only all rows together show, so that none is left to test them."""
        groups = list(self.rare.values())
        return pd.DataFrame(
            {
                "group": list(self.rare),
                **self._described("pattern", groups),
                "support": sizes_of(self.address.covers(groups)),
            }
        )

    def clusters(self) -> Clusters:
        """Return the entity clusters, which never see the label. A unit of noise makes none."""
        confirmed, n_items = set(self.tests["unit"][self.confirmed]), len(self.found.free_items)
        free = {
            self.codes[at]: unit.members
            for at, unit in enumerate(self.found.units)
            if unit.class_ < 0
            and self.found.distinct[at]
            and (at in confirmed or unit.patterns[0].beats_chance(n_items))
        }
        return Clusters.fit(self.address, free, self.rare)

    def outliers(self) -> NDArray:
        """Mark the rows that hold no pattern."""
        in_rare_group = self.address.rows_in(self.address.covers(list(self.rare.values())))
        return self.holdings.sum(axis=0) + in_rare_group.sum(axis=0) == 0

    def statuses(self) -> pd.DataFrame:
        """Return each row's class status in each run and in the end, and its patterns' class."""
        classes, n_classes = self.study.classes, len(self.study.class_names)
        of_class, with_label = (self.tests[name].to_numpy() for name in ("class_", "with_label"))
        labelled, free = (
            class_status(tally(self.address, self.covers[run], of_class[run], n_classes), classes)
            for run in (self.speaks & with_label, self.speaks & ~with_label)
        )
        status, class_ = np.where(follows_free_run(labelled[0], free[0]), free, labelled)
        columns = {
            "status": status,
            "status_with_label": labelled[0],
            "status_without_label": free[0],
        }
        statuses = {
            name: pd.Categorical.from_codes(np.where(classes < 0, -1, codes), STATUSES)
            for name, codes in columns.items()
        }
        return pd.DataFrame({"label": self._class_names(classes), **statuses}).assign(
            pattern_class=self._class_names(np.where(classes < 0, -1, class_))
        )

    def _rare_groups(self) -> dict[str, list[int]]:
        address, original = self.address, self.study.replication.original
        if not original.all():
            address = Address.of(self.found.binning, self.study.table, np.flatnonzero(original))
        miner = Miner(address, self.found.free_items, self.study.search, np.random.default_rng(0))
        known = [unit for unit in self.found.units if unit.class_ < 0]
        n_columns = len(np.unique(address.owners[miner.items]))
        groups = miner.rare_groups(known, len(miner.items) * len(self.study.usable) // n_columns)
        self.found.stopped |= miner.stopped
        return {f"rare {at}": group for at, group in enumerate(groups, start=1)}

    def _described(self, column: str, patterns: list[Any]) -> dict[str, list[Any]]:
        """Return patterns in words, under `column`, and as (column, value) pairs."""
        binning = self.found.binning
        return {
            column: [binning.phrase(items) for items in patterns],
            "items": [tuple(binning.items[at] for at in items) for items in patterns],
        }

    def _class_names(self, codes: Any) -> pd.Categorical:
        return pd.Categorical.from_codes(np.asarray(codes, dtype=int), self.study.class_names)


def _code(unit: Unit) -> str:
    return "{}[{} {} {}]".format("L" * (unit.class_ >= 0), *unit.code)
