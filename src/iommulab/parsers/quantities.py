"""Parses a number with its unit, as scripts print them. What could be read in two ways raises ValueError."""

import math
import re
from decimal import Decimal

_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?")
# As the shell's `time` and Go print it.
_MINUTES_AND_SECONDS = re.compile(r"(?:([0-9]+)h)?([0-9]+)m([0-9]+(?:\.[0-9]+)?)s")

_THOUSAND = Decimal(1000)
_LARGE = {letter: _THOUSAND**power for power, letter in enumerate("KMGT", 1)} | {"k": _THOUSAND}
_LARGE |= {f"{letter}i": Decimal(1024**power) for power, letter in enumerate("KMGT", 1)} | {
    "ki": Decimal(1024)
}
_SMALL = {"m": -1, "u": -2, "\N{MICRO SIGN}": -2, "\N{GREEK SMALL LETTER MU}": -2, "n": -3, "p": -4}
_WRITTEN_OUT = {"kilo": 1, "mega": 2, "giga": 3, "tera": 4, "milli": -1, "micro": -2, "nano": -3, "pico": -4}
_SECOND = re.compile(r"s|secs?|seconds?")
_LONG_TIMES = {r"mins?|minutes?": 60, r"h|hrs?|hours?": 3600, r"days?": 86400}
# What a prefix can stand before, and the words that only seem to begin with one.
_BASE = re.compile(
    r"b|[bfpqrt]ps|iops|hz|j|w|t|mbufs|(?:bit|byte|op|io|flop|req|request|pkt|packet|frame|msg|message|cycle|insn"
    r"|instruction|transaction|tran|txn|page|map|mapping|hit|lookup|key|get|thread|task|tick|time|joule|watt)s?"
    r"|miss(?:es)?|total|mean|median|max|maximum|minimum",
    re.IGNORECASE,
)
_LIKE_A_PREFIX = re.compile(
    rf"[kKMGT]|[PE]i?[bB]|[{''.join(_SMALL)}g][A-Z]|[^\x00-\x7f]"
    rf"|(?i:{'|'.join(_WRITTEN_OUT)}|[kmgt][ie]bi|peta|hundred|thousand|billion|trillion|bn$)"
)


def read(printed: str) -> float:
    """Gives the value in the unit without its prefix, or in seconds. What follows a slash is ignored."""
    printed = printed.strip()
    if time := _MINUTES_AND_SECONDS.fullmatch(printed):
        value = 3600 * Decimal(time[1] or 0) + 60 * Decimal(time[2]) + Decimal(time[3])
    elif number := _NUMBER.match(printed):
        value = Decimal(number[0]) * _factor_of_words(printed[number.end() :])
    else:
        raise ValueError("it has no plain number")
    if not math.isfinite(float(value)):
        raise ValueError("it is out of range")
    return float(value)


def _factor_of_words(rest: str) -> Decimal:
    if any(map(str.isnumeric, rest)) or rest.startswith((".", ",", ":", "-")):
        raise ValueError("it must have one number, with no separator but a decimal point")
    unit, *further = [_bare(word) for word in rest.split()] or [""]
    if scaled := next((word for word in further if _factor(word) != 1), None):
        raise ValueError(f"the unit '{scaled}' must follow the number directly")
    return _factor(unit)


def _bare(word: str) -> str:
    """Strips a unit of brackets and the like, and of what it is divided by."""
    unit = re.search(r"[^\W_]+", word.partition("/")[0])
    return unit[0] if unit else ""


def _factor(unit: str) -> Decimal:
    if _BASE.fullmatch(unit) and unit.upper() != "T":
        return Decimal(1)
    for names, seconds in _LONG_TIMES.items():
        if re.fullmatch(names, unit.lower()):
            return Decimal(seconds)
    for prefix, factor in _LARGE.items():
        base = unit.removeprefix(prefix)
        if base != unit and (not base or _BASE.fullmatch(base)):
            return factor
    if unit[:1] in _SMALL and (_SECOND.fullmatch(unit[1:].lower()) or unit[1:] in ("J", "W")):
        return _THOUSAND ** _SMALL[unit[0]]
    for prefix, power in _WRITTEN_OUT.items():
        base = unit.lower().removeprefix(prefix)
        if base != unit.lower() and (_SECOND.fullmatch(base) or _BASE.fullmatch(base)):
            return _THOUSAND**power
    if _LIKE_A_PREFIX.match(unit) or _is_in_the_wrong_case(unit):
        raise ValueError(
            f"the unit '{unit}' is ambiguous; write K, M, G or T before a unit such as B, bit or ops, "
            "a time in s, ms, us or ns, or no unit"
        )
    return Decimal(1)


def _is_in_the_wrong_case(unit: str) -> bool:
    """Whether a prefixed unit has the wrong case, as `mbps`, `gib` and `US` do."""
    prefixed = re.fullmatch(r"[mgt]i?(.*)|[un](s|secs?)", unit.lower())
    return bool(prefixed and (not prefixed[1] or _BASE.fullmatch(prefixed[1])))
