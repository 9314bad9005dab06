"""Figures, their targets, and the tables that show them."""

from dataclasses import asdict, dataclass, field

TENFOLD = 10
GROWTH_ALLOWED = 12  # Ten times the job, and a fifth for noise.


@dataclass(frozen=True)
class Figure:
    """`share` and `times` are targets against the peer; `most` and `least` are absolute."""

    measure: str
    value: float
    unit: str
    share: int | None = None  # At most one part in so many.
    times: int | None = None
    most: float | None = None
    least: float | None = None

    def __str__(self):
        return quantity(self.value, self.unit)


def quantity(value, unit=""):
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()


@dataclass
class Table:
    """A row for each measure. It has one column of figures, or two and their ratio."""

    columns: list[str]
    is_growth: bool = False
    rows: dict[str, dict[str, Figure]] = field(default_factory=dict)

    def add(self, column, figure):
        self.rows.setdefault(figure.measure, {})[column] = figure

    def markdown(self):
        head = ["Measure", *self.columns, *["Ratio"] * self._has_ratio, "Target", "Result"]
        lines = [head, ["---"] * len(head)]
        for measure, row in self.rows.items():
            ratio = self._ratio(row)
            cells = [str(row.get(column, "")) for column in self.columns]
            cells += ["" if ratio is None else quantity(ratio)] * self._has_ratio
            lines.append([measure, *cells, _target(next(iter(row.values()))), self._result(row)])
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def as_json(self):
        return [
            {
                "measure": measure,
                "figures": {column: asdict(figure) for column, figure in row.items()},
                "ratio": self._ratio(row),
                "result": self._result(row),
            }
            for measure, row in self.rows.items()
        ]

    @property
    def _has_ratio(self):
        return len(self.columns) == 2

    def _ratio(self, row):
        """Ours to the peer's, or the large job's to the usual one's."""
        if len(row) < 2:
            return None
        top, bottom = (row[name].value for name in self.columns[:: -1 if self.is_growth else 1])
        return top / bottom if bottom > 0 else None

    def _result(self, row):
        ratio, checks = self._ratio(row), []
        if self.is_growth and ratio and ratio > GROWTH_ALLOWED:
            return "**grows faster than the job**"
        judged = self.columns if self.is_growth else self.columns[:1]
        for figure in filter(None, map(row.get, judged)):
            if figure.most is not None:
                checks.append(figure.value <= figure.most)
            if figure.least is not None:
                checks.append(figure.value >= figure.least)
            if figure.share and ratio is not None:
                checks.append(ratio <= 1 / figure.share)
            if figure.times and ratio is not None:
                checks.append(ratio >= figure.times)
        return "" if not checks else "met" if all(checks) else "**missed**"


def _target(figure):
    if figure.share == 1:
        return "at most the peer’s"
    if figure.share:
        return f"1/{figure.share} of the peer’s"
    if figure.times:
        return f"{figure.times} times the peer’s"
    if figure.least is not None:
        return f"at least {quantity(figure.least, figure.unit)}"
    return "" if figure.most is None else f"at most {quantity(figure.most, figure.unit)}"
