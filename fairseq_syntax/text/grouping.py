"""Aggregation of (key, value) pairs by key. Keys keep the order of their first occurrence."""

from collections.abc import Iterable, Sized
from itertools import chain, islice


def group_by_key[Key, Value](pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    """Map each key of the (key, value) `pairs` to all its values, in input order."""
    values_by_key: dict[Key, list[Value]] = {}
    for key, value in pairs:
        values_by_key.setdefault(key, []).append(value)
    return values_by_key


def sum_by_key[Key, Weight: (int, float)](pairs: Iterable[tuple[Key, Weight]]) -> dict[Key, Weight]:
    """Sum the weights of the (key, weight) `pairs` per key. A key whose sum is 0 is kept."""
    total_weights: dict[Key, Weight] = {}
    for key, weight in pairs:
        total_weights[key] = total_weights.get(key, 0) + weight
    return total_weights


def concatenate_groups[T](lists: Iterable[list[T]], groups: Iterable[Sized]) -> list[list[T]]:
    """Concatenate consecutive `lists`, as many for each result as its group has members."""
    remaining_lists = iter(lists)
    return [list(chain(*islice(remaining_lists, len(group)))) for group in groups]
