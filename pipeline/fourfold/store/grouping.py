"""What to group by."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from fourfold.engine import identifier, literal


@dataclass(frozen=True)
class Grouping:
    """Key expressions under generated aliases. Users' names appear only in a query's last SELECT."""

    expressions: Mapping[str, str] = field(default_factory=dict)  # over a row of fourfold_groups, by the name shown

    @classmethod
    def by_slice(cls, name: str) -> "Grouping":
        return cls({name: f"slices[{literal(name)}]"})

    def is_by_slice(self, name: str) -> bool:
        return self.definitions == self.by_slice(name).definitions

    def __bool__(self) -> bool:
        return bool(self.expressions)

    @property
    def names(self) -> list[str]:
        return list(self.expressions)

    @property
    def aliases(self) -> list[str]:
        return [f"key_{place}" for place in range(len(self.expressions))]

    @property
    def definitions(self) -> list[str]:
        return [f"{sql} as {alias}" for sql, alias in zip(self.expressions.values(), self.aliases, strict=True)]

    def beside(self, columns: Collection[str]) -> "Grouping":
        """For a result that has these columns, which are not among the reserved names."""
        names = [f"{name}_slice" if name.lower() in columns else name for name in self.names]
        return Grouping(dict(zip(names, self.expressions.values(), strict=True)))

    def shown(self, table: str) -> list[str]:
        return [f"{table}.{alias} as {identifier(name)}" for alias, name in zip(self.aliases, self.names, strict=True)]


UNGROUPED = Grouping()
BY_PERIOD = Grouping({"period": "period"})
