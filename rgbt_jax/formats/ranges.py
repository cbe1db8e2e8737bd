"""The values that a setting may take."""

import dataclasses
import math
from collections.abc import Collection
from typing import Any, Protocol


class Allowed(Protocol):
    """Its `str` completes the sentence "It must be ..."."""

    def __contains__(self, value: Any) -> bool: ...


@dataclasses.dataclass(frozen=True)
class Number:
    low: float = 0
    high: float = math.inf
    above: bool = False  # `low` itself is left out
    below: bool = False  # `high` itself is
    whole: bool = False

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, int if self.whole else int | float):
            return False
        at_open_end = (self.above and value == self.low) or (self.below and value == self.high)
        return math.isfinite(value) and self.low <= value <= self.high and not at_open_end

    def __str__(self) -> str:
        start = f"{'a whole' if self.whole else 'a'} number {'above' if self.above else 'from'} {self.low:,}"
        if self.high == math.inf:
            return start
        return f"{start} {'and under' if self.below else 'up to'} {self.high:,}"


@dataclasses.dataclass(frozen=True)
class Several:
    each: Allowed
    length: int = 0  # 0 takes any number
    rising: bool = False

    def __contains__(self, values: Any) -> bool:
        return (
            isinstance(values, tuple)
            and len(values) == (self.length or len(values))
            and all(value in self.each for value in values)
            and not (self.rising and values[0] > values[-1])
        )

    def __str__(self) -> str:
        return f"{self.length or 'any number of'} values{', the lower first' * self.rising}, each {self.each}"


@dataclasses.dataclass(frozen=True)
class Choice:
    names: Collection[str]
    or_module: bool = False

    def __contains__(self, value: Any) -> bool:
        return value in self.names if isinstance(value, str) else self.or_module and callable(value)

    def __str__(self) -> str:
        return f"one of {', '.join(self.names)}{', or a module' * self.or_module}"


@dataclasses.dataclass(frozen=True)
class Instance:
    kind: type
    words: str

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, self.kind)

    def __str__(self) -> str:
        return self.words


def whole(low: int, high: int) -> Number:
    return Number(low, high, whole=True)


TEXT, SWITCH = Instance(str, "text"), Instance(bool, "True or False")
SHARE, POSITIVE = Number(0, 1), Number(0, above=True)
