"""Reads single values from inventories, scripts and options. Each reader raises ValueError with the cause."""

import difflib
import math
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from typing import TypeVar

_Value = TypeVar("_Value")

_SWITCH = dict.fromkeys(("on", "true", "yes", "1"), True) | dict.fromkeys(("off", "false", "no", "0"), False)
_RATE = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*([kKmMgGtT])(?:bit/s|bits?|b/s|bps|bE?)?")


def switch(value: object) -> bool:
    try:
        return _SWITCH[str(value).strip().lower()]
    except KeyError:
        raise ValueError("it must be on or off") from None


def on_or_off(value: object) -> str:
    return "on" if switch(value) else "off"


def word_or(word: str, read: Callable[[object], _Value]) -> Callable[[object], _Value | str]:
    """Makes a reader that also takes one word, such as `max`."""

    def either(value: object) -> _Value | str:
        if str(value).strip().lower() == word:
            return word
        try:
            return read(value)
        except ValueError as error:
            raise ValueError(f"{error}, or {word}") from None

    return either


def whole_number(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        digits = str(value).strip()
        if not re.fullmatch(r"[0-9]+", digits) or not least <= int(digits) <= most:
            raise ValueError(f"it must be a whole number from {least} to {most}")
        return int(digits)

    return read


def positive_number(most: float) -> Callable[[object], int | float]:
    def read(value: object) -> int | float:
        digits = str(value).strip()
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", digits) or not 0 < float(digits) <= most:
            raise ValueError(f"it must be a number above 0 and at most {most:g}")
        return int(float(digits)) if float(digits).is_integer() else float(digits)

    return read


def one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        word = _as_written(value).strip().lower()
        if word not in choices:
            nearest = difflib.get_close_matches(word, choices, n=1)
            hint = f"did you mean '{nearest[0]}'? It" if nearest else "it"
            raise ValueError(f"{hint} must be one of {', '.join(choices)}")
        return word

    return read


def plain_word(value: object) -> str:
    """Reads a word that means nothing to a shell, NPF, Jinja or a file system."""
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*", word := _as_written(value)):
        raise ValueError("it may hold only letters, digits and _ . + -, and must not start with . + or -")
    return word


def _as_written(value: object) -> str:
    """Gives a value's text, undoing YAML's reading of a bare on or off as a boolean."""
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


def bit_rate(value: object) -> int:
    """Reads bits a second, from forms such as 100G, 100 Gbps and 100000Mb/s."""
    match = _RATE.fullmatch(str(value).strip())
    if not match or not float(match[1]):
        raise ValueError("it must be a rate in bits with its prefix, such as 100G, 100 Gbps or 100000Mb/s")
    return round(float(match[1]) * {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}[match[2].lower()])


def moment(value: object, now: datetime | None = None) -> datetime:
    """Reads a future time: 7h30m from now, the next 06:30, or 2030-01-31T06:30Z, local without a zone."""
    word, now = str(value).strip(), now or datetime.now().astimezone()
    try:
        if word and (span := re.fullmatch(r"(?:(\d+)d)?(?:([\d.]+)h)?(?:(\d+)m)?(?:(\d+)s)?", word)):
            days, hours, minutes, seconds = (float(part or 0) for part in span.groups())
            found = now + timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
        elif re.fullmatch(r"\d\d?:\d\d", word):
            today = datetime.combine(now.astimezone().date(), time.fromisoformat(word.zfill(5)))
            found = (today if today.astimezone() > now else today + timedelta(days=1)).astimezone()
        elif ":" in word:
            found = datetime.fromisoformat(word).astimezone()
        else:
            raise ValueError
    except (ValueError, OverflowError):
        raise ValueError("it must be a time such as 7h30m, 06:30 or 2030-01-31T06:30Z") from None
    if found <= now:
        raise ValueError("that time has passed")
    return found


def time_limit(value: object) -> float:
    """Reads seconds, from 0, 10ms, 1.5 s or `any`."""
    word = str(value).strip().lower()
    if word in ("0", "any"):
        return math.inf if word == "any" else 0
    if not (match := re.fullmatch(r"([0-9]*\.?[0-9]+)\s*(s|ms|us|µs)", word)):
        raise ValueError("it must be 0, any, or a time with its unit, such as 10ms")
    return float(match[1]) / {"s": 1, "ms": 1e3}.get(match[2], 1e6)


def percentage(value: object) -> float:
    if not (match := re.fullmatch(r"([0-9]*\.?[0-9]+)\s*%?", str(value).strip())):
        raise ValueError("it must be a percentage of 0 or more, such as 5")
    return float(match[1])
