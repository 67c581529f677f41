"""Refusing numerical settings that make no sense, by name."""

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

Rule = tuple[str, Callable[[Any], bool]]

COUNT: Rule = ("a whole number, at least 1", lambda x: isinstance(x, Integral) and int(x) >= 1)
POSITIVE: Rule = ("a positive number", lambda x: isinstance(x, Real) and 0 < float(x) < inf)
POSITIVE_OR_NONE: Rule = ("a positive number or None", lambda x: x is None or POSITIVE[1](x))
NON_NEGATIVE: Rule = ("zero or a positive number", lambda x: x == 0 or POSITIVE[1](x))
FRACTION: Rule = ("above 0 and at most 1", lambda x: POSITIVE[1](x) and x <= 1)


def check_settings(model: object, **rules: Rule) -> None:
    """Raise a ValueError for the first of the model's named attributes that breaks its rule."""
    for name, (wanted, allows) in rules.items():
        if not allows(value := getattr(model, name)):
            raise ValueError(f"`{name}=` must be {wanted}, not {value!r}.")
