"""Refusing numerical settings that make no sense, by name."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any

Rule = tuple[str, Callable[[Any], bool]]

COUNT: Rule = ("a whole number, at least 1", lambda x: isinstance(x, Integral) and int(x) >= 1)
POSITIVE: Rule = ("a positive number", lambda x: isinstance(x, Real) and 0 < float(x) < inf)
POSITIVE_OR_NONE: Rule = ("a positive number or None", lambda x: x is None or POSITIVE[1](x))

# A name means the same in every model that has it.
RULES = {
    **dict.fromkeys(["max_iter", "max_rounds", "n_frequencies", "n_init", "n_subtypes"], COUNT),
    **dict.fromkeys(["competence_prior", "habit_prior", "reliability_C"], POSITIVE),
    **dict.fromkeys(["subtype_prior", "right_prior", "wrong_prior", "alpha"], POSITIVE),
    **dict.fromkeys(["C", "filled_weight", "length_scale"], POSITIVE_OR_NONE),
    "frequency_prior": ("'auto', None or over 0", lambda x: x in ("auto", None) or POSITIVE[1](x)),
    "n_columns": ("a whole number, at least 0", lambda x: x == 0 or COUNT[1](x)),
    "n_draws": (f"'auto' or {COUNT[0]}", lambda x: x == "auto" or COUNT[1](x)),
    "n_steps": (f"'auto', 'limit' or {COUNT[0]}", lambda x: x in ("auto", "limit") or COUNT[1](x)),
    "penalty": ("'l1' or 'l2'", lambda x: x in ("l1", "l2")),
    "standardise": ("'auto', True or False", lambda x: x == "auto" or isinstance(x, bool)),
    "start": ("'uniform' or 'votes'", lambda x: x in ("uniform", "votes")),
    "damping": ("above 0 and at most 1", lambda x: POSITIVE[1](x) and x <= 1),
    "n_folds": ("a whole number, at least 2", lambda x: COUNT[1](x) and x >= 2),
    "n_inducing": (f"{COUNT[0]}, or None", lambda x: x is None or COUNT[1](x)),
    "tol": ("zero or a positive number", lambda x: x == 0 or POSITIVE[1](x)),
}


def check_settings(settings: Mapping[str, Any], rules: dict[str, Rule] = RULES) -> None:
    """Raise a ValueError for the first of the settings that has a rule and breaks it."""
    for name, (wanted, allows) in rules.items():
        if name in settings and not allows(settings[name]):
            raise ValueError(f"`{name}=` must be {wanted}, not {settings[name]!r}.")
