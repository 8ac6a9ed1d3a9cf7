"""Decimal numbers to the nearest float, for compiled code that reads text.

The digits are read eight at a time, and multiplied by a 128-bit power of ten (the method of Eisel
and Lemire). That bounds the number on both sides. If the bounds round to one float, it is the
answer; in the rare case that they don't, the caller must use another parser.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from separatrix.native.arrays import Bytes
from separatrix.native.compiled import inlined

_PLUS, _MINUS, _ZERO, _LETTER_E = b"+-0e"
_MOST_DIGITS, _MOST_EXPONENT = 19, 250
_Word = np.uint64
_ONE, _EACH_BYTE = _Word(1), 0x0101010101010101
_TOP_BITS = _Word(128 * _EACH_BYTE)
_SMALL_POWERS = 10 ** np.arange(9, dtype=_Word)
_HALVINGS = 0.5 ** np.arange(64)


def _power_of_ten(exponent: int) -> tuple[int, int, float]:
    """Its first 128 bits as two words, and what scales 63 bits of a product with them."""
    shift = 127 - math.floor(exponent * math.log2(10))
    bits = (10 ** max(exponent, 0) << 1000 + shift) // 10 ** max(-exponent, 0) >> 1000
    return bits >> 64, bits % 2**64, 2.0 ** (129 - shift)


_highs, _lows, _scales = zip(
    *map(_power_of_ten, range(-_MOST_EXPONENT, _MOST_EXPONENT + 1)), strict=True
)
_HIGHS, _LOWS, _SCALES = np.array(_highs, _Word), np.array(_lows, _Word), np.array(_scales)


@intrinsic
def _word_at(_typing: Any, text: Any, at: Any) -> Any:
    """Eight bytes, with the first in the lowest place."""

    def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        start = builder.gep(context.make_array(text)(context, builder, values[0]).data, values[1:])
        return builder.load(builder.bitcast(start, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(text, types.int64), build


@intrinsic
def _high_word(_typing: Any, left: Any, right: Any) -> Any:
    """The upper half of a 128-bit product."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), build


@inlined
def byte_at(text: Bytes, at: int) -> int:
    """0 past the end."""
    return np.int64(text[_Word(at)]) if at < len(text) else 0  # type: ignore[return-value]


@inlined
def past_bytes_between(text: Bytes, at: int, low: int, high: int) -> int:
    """Skip ASCII bytes from `low` to `high`, eight at a time. It may stop early near the end."""
    while at + 8 <= len(text):
        word = _word_at(text, at)
        from_low = (word | _TOP_BITS) - _Word(low * _EACH_BYTE)
        others = (word | ~from_low | (word + _Word((127 - high) * _EACH_BYTE))) & _TOP_BITS
        if others:
            return at + (np.int64(trailing_zeros(others)) >> 3)  # type: ignore[return-value]
        at += 8
    return at


@inlined
def _value_of_eight(digits: _Word) -> _Word:
    """Join neighbours into numbers of two digits, then four, then eight."""
    pairs = (digits * _Word(10 * 2**8 + 1) >> _Word(8)) & _Word(0x00FF00FF00FF00FF)
    fours = (pairs * _Word(100 * 2**16 + 1) >> _Word(16)) & _Word(0x0000FFFF0000FFFF)
    return fours * _Word(10_000 * 2**32 + 1) >> _Word(32)


@inlined
def _append_digits(text: Bytes, at: int, number: _Word) -> tuple[int, _Word]:
    while _ZERO <= byte_at(text, at) <= _ZERO + 9:
        number = number * _Word(10) + _Word(byte_at(text, at) - _ZERO)
        at += 1
    return at, number


@inlined
def _append_many_digits(text: Bytes, at: int, number: _Word) -> tuple[int, _Word]:
    while at + 8 <= len(text):
        digits = _word_at(text, at) ^ _Word(_ZERO * _EACH_BYTE)
        others = (digits | (digits + _Word((128 - 10) * _EACH_BYTE))) & _TOP_BITS
        if others:
            count = np.int64(trailing_zeros(others)) >> 3
            last = _value_of_eight(digits << _Word(63 - 8 * count) << _ONE)
            return at + count, number * _SMALL_POWERS[_Word(count)] + last  # type: ignore[return-value]
        at, number = at + 8, number * _SMALL_POWERS[8] + _value_of_eight(digits)
    return _append_digits(text, at, number)


@inlined
def _first_digits(text: Bytes, start: int, stop: int) -> tuple[_Word, int]:
    """As many significant digits as fit in a word, and how many more there are."""
    number, dropped = _Word(0), 0
    for at in range(start, stop):
        if text[at] >= _ZERO and number < _Word(10 ** (_MOST_DIGITS - 1)):
            number = number * _Word(10) + _Word(text[at] - _ZERO)
        else:
            dropped += text[at] >= _ZERO  # not the mark
    return number, dropped


@inlined
def _nearest(digits: _Word, exponent: int, is_cut: bool) -> float:
    """The float nearest to digits × 10^exponent, or NaN if that is in doubt."""
    if not digits:
        return 0.0
    if abs(exponent) > _MOST_EXPONENT:
        return math.nan
    power, shift = _Word(exponent + _MOST_EXPONENT), _Word(leading_zeros(digits))
    digits <<= shift
    carried = _high_word(digits, _LOWS[power])
    low = digits * _HIGHS[power] + carried
    high = _high_word(digits, _HIGHS[power]) + _Word(low < carried)
    # The true product is at most 2 more in the low word, and more still if digits were cut off.
    below = high - _Word(low == _Word(0))
    above = high + _Word(low + _Word(2) < low) + (_Word(2) << shift) * _Word(is_cut)
    # An odd number is never a tie, so the processor rounds it as it would the true one.
    least, most = float(np.int64(below >> _ONE | _ONE)), float(np.int64(above >> _ONE | _ONE))
    return float(least * _SCALES[power] * _HALVINGS[shift]) if least == most else math.nan


@inlined
def parse_number(text: Bytes, at: int, mark: int, is_json: bool) -> tuple[float, int]:
    """The number that starts `at`, and where it ends. NaN if it is none, or is in doubt.

    `mark` is the decimal mark. JSON has no +1, 01, .5 or 5.
    """
    is_negative = byte_at(text, at) == _MINUS
    start = at + (is_negative | (not is_json and byte_at(text, at) == _PLUS))
    at, digits = _append_digits(text, start, _Word(0))
    is_valid = at == start + 1 or (at > start and text[start] != _ZERO)
    exponent = dropped = 0
    point = at
    if byte_at(text, at) == mark:
        at, digits = _append_many_digits(text, point + 1, digits)
        exponent = point + 1 - at
        is_valid &= exponent < 0
    is_valid = is_valid if is_json else point > start or exponent < 0
    if at - start - (exponent < 0) > _MOST_DIGITS:
        digits, dropped = _first_digits(text, start, at)
    if byte_at(text, at) | 32 == _LETTER_E:
        sign = byte_at(text, at + 1)
        first = at + 1 + (sign in (_PLUS, _MINUS))
        at, stated = _append_digits(text, first, _Word(0))
        exponent += -int(np.int64(stated)) if sign == _MINUS else int(np.int64(stated))
        is_valid &= first < at < first + 9
    if not is_valid:
        return math.nan, at
    return (1 - 2 * is_negative) * _nearest(digits, exponent + dropped, dropped > 0), at
