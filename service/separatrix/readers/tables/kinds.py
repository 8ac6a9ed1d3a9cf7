"""What each column of a table holds: numbers, dates, categories, messages or nothing of use."""

import re
from collections.abc import Container
from itertools import chain

import numpy as np
import polars as pl

from separatrix.core.terms import UNSPACED
from separatrix.native.arrays import Vector
from separatrix.native.threads import cores
from separatrix.readers.options import ReadingOptions
from separatrix.readers.request import Kind
from separatrix.readers.tables.categories import as_categories, common_categories
from separatrix.readers.tables.series import PROBE, SHORT, cleaned, matching, true_count
from separatrix.readers.tables.spelling import AMOUNT, BOUND, DATE, MISSING_NUMBER, QUANTITY
from separatrix.readers.tables.table import Cells, Table

USABLE = ("number", "date", "text", "words")

# What pandas and readr call a first column that had no name, each time that it is saved again.
_ONCE_UNNAMED = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1").fullmatch
# A name only settles what a short or scattered column leaves in doubt.
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z](Id|ID)").fullmatch
_COUNTER_NAME = re.compile(r"(?i:index|row[ _]?(names|number)?|n[or][.]?)").fullmatch
_LONE_WORD = re.compile(r"[!-/:-~]+").fullmatch  # printable ASCII, without digits
_EMOJI = r"\p{Emoji_Presentation}"
_SPACED = rf"[\S--[{UNSPACED}\u0f0b\u1361\u200b{_EMOJI}]]*"  # and other scripts' spaces
_WORD = rf"[{UNSPACED}]{{1,2}}|{_EMOJI}|{_SPACED}[\pL--[{UNSPACED}]]{_SPACED}"
_VOTERS = 2000
_FEW_LEVELS = 15


def column_kinds(
    table: Table, options: ReadingOptions, set_aside: Container[Cells]
) -> dict[Cells, Kind]:
    """Also marks the columns in `text_columns` as categorical."""
    for cells in table.find_all(options.text_columns, "text_columns"):
        cells.categorical = True
    free_text = table.find_all(options.free_text_columns, "free_text_columns")
    may_guess = options.free_text_columns is None

    def judge(cells: Cells) -> Kind:
        return "words" if cells in free_text else _kind(cells, table, may_guess)

    columns = table.columns
    parts = cores.split(lambda part: [*map(judge, columns[part])], len(columns), 10 * table.rows)
    kinds = dict(zip(columns, chain(*parts), strict=True))
    # With a label and nothing else, shorter texts pass for messages.
    telling = [c for c in kinds if c not in set_aside and kinds[c] not in ("empty", "row_numbers")]
    telling = [c for c in telling if kinds[c] in USABLE or not _ID_NAME(c.heading)]
    if may_guess and len(telling) == 2 and "words" not in kinds.values():
        varied = max(telling, key=distinct_count)
        if _are_messages(varied, is_alone=True) and kinds[varied] not in ("number", "date"):
            kinds[varied] = "words"
    return kinds


def is_saved_index(cells: Cells, table: Table) -> bool:
    """Whether these are the row numbers that pandas and R write, under no name of their own."""
    unnamed = _ONCE_UNNAMED(cells.heading) or (cells.position == 0 and cells.heading in ("", "#"))
    return bool(table.header and unnamed) and _are_whole(cells.plain_numbers)


def may_be_measured(cells: Cells, table: Table) -> bool:
    """Whether these are numbers whose heading doesn't show them to be IDs."""
    is_named = _ID_NAME(cells.heading) or _COUNTER_NAME(cells.heading)
    return cells.plain_numbers is not None and not (is_named or is_saved_index(cells, table))


def distinct_count(cells: Cells) -> int:
    if cells.plain_numbers is None or cells.categorical:
        return len(as_categories(cells).texts)
    return int(np.count_nonzero(~np.isnan(np.unique(cells.plain_numbers))))


def count_if_few_and_whole(cells: Cells, most: int) -> int:
    """How many different whole numbers there are; 0 if there are fractions or more than `most`."""
    numbers = cells.plain_numbers
    if numbers is None or _count(numbers[: 2 * most + 1]) > most or not _are_whole(numbers):
        return 0
    return count if (count := distinct_count(cells)) <= most else 0


def contents(cells: Cells) -> Kind:
    """By a vote, so that a stray word is an error in a column of numbers, and not a category."""
    if cells.plain_numbers is not None:
        first_known = not np.isnan(cells.plain_numbers[0])
        if first_known or not np.isnan(cells.plain_numbers).all():
            return "number"
    if _are_lone_words(cells):
        return "text"
    voters = cleaned(_voters(cells.strings), MISSING_NUMBER).drop_nulls()
    if len(voters) < min(len(cells.strings), _VOTERS) / 2:
        voters = _voters(cells.text.drop_nulls())
    if not len(voters):
        return "text" if len(as_categories(cells).texts) else "empty"
    has_digit = matching(voters, r"\d")
    if not has_digit.any():
        return "text"
    if 2 * true_count(matching(voters, DATE)) >= len(voters):
        return "date"
    numbers = matching(voters, QUANTITY)
    if 2 * true_count(numbers) < len(voters):
        return "number" if _are_amounts(voters.unique()) else "text"
    if voters.n_unique() <= _FEW_LEVELS and _are_levels(cells):
        return "text"
    # Codes such as ticket numbers: whole numbers among many different words with digits in them.
    many_codes = voters.filter(has_digit & ~numbers).n_unique() > max(20, len(voters) / 10)
    return "text" if many_codes and not matching(voters, r"^-?\d*[.,]\d+$").any() else "number"


def _kind(cells: Cells, table: Table, may_be_words: bool) -> Kind:
    kind = "text" if cells.categorical else contents(cells)
    if kind == "text" and may_be_words and _are_messages(cells, is_alone=False):
        return "words"
    if cells.categorical:
        return kind
    if kind == "number":
        return "row_numbers" if is_saved_index(cells, table) else _kind_of_numbers(cells)
    if kind == "text":
        counts = as_categories(cells).counts()
        if counts.sum() > 2 and len(counts) > 0.9 * counts.sum():
            return "identifiers"
        if not common_categories(counts, table.rows).any():
            return "identifiers" if 2 * len(counts) > counts.sum() else "rare_categories"
    return kind


def _kind_of_numbers(cells: Cells) -> Kind:
    """Tell measurements from whole numbers that were handed out, one to a row."""
    numbers, is_first = cells.plain_numbers, cells.position == 0
    if numbers is None or not _are_whole(first := numbers[:256]):
        return "number"
    if is_first and _count(first) > 31 and np.count_nonzero(np.diff(numbers) != 1) < 5:
        return "row_numbers"  # also where a few files were joined, each counted from its start
    if _count(first) < 0.7 * np.count_nonzero(~np.isnan(first)) or not _are_whole(numbers):
        return "number"
    numbers = numbers[np.abs(numbers) < 1e30]
    steps, gaps = np.diff(numbers), np.diff(np.sort(numbers))
    count, repeats = len(numbers), np.count_nonzero(gaps == 0)
    if count < 2 or repeats > count / 5:
        return "number"
    if _ID_NAME(cells.heading):
        return "identifiers"
    step, rises = np.median(steps), float(np.mean(steps >= 0))
    leads = is_first and (numbers.min() in (0, 1) or (step == 1 and numbers[0] >= 100))
    fewest = 3 if _COUNTER_NAME(cells.heading) else 10 if leads else 20
    if count >= fewest and np.mean(steps == step) >= (0.7 if abs(step) == 1 else 0.8):
        return "row_numbers" if count >= 10 else "identifiers"
    # Measurements that lie this close together would coincide about this many times.
    by_chance = max(np.count_nonzero((gaps > 0) & (gaps <= n)) / (2 * n) for n in (1, 4, 16))
    may_be_issued = np.median(gaps) == 1 or np.median(numbers) >= 10_000 or rises >= 0.9
    unrepeated = may_be_issued and by_chance >= (5 if rises == 1 else 8) + 2 * repeats
    recur = bool(repeats > 2 + count / 50 + 4 * by_chance)
    is_id = count >= 20 and (unrepeated or _are_codes(numbers, is_first, rises, recur))
    return "identifiers" if is_id else "number"


def _are_codes(numbers: Vector, is_first: bool, rises: float, recur: bool) -> bool:
    """Whether scattered whole numbers are like account numbers: long and unrounded, and issued in
    turn or drawn at random. `rises` is the share of rows that are no lower than the row before."""
    least, lower, upper, most = np.quantile(numbers, [0, 0.25, 0.75, 1])
    if np.mean(numbers % 10 == 0) >= 0.5 or 1e9 < least < most < 2e9:  # Unix times measure
        return False
    digits = np.floor(np.log10(np.maximum(numbers, 1))) + 1
    length, has_tails = np.median(digits), most - least > 2.6 * (upper - lower)
    if is_first and length >= 6 and (recur or 0.75 <= rises < 0.98):
        return True  # issued in batches, or to cases that came back
    if rises >= 0.9:
        fewest = 7 if has_tails else 5 if most < 1.2 * least else 7 - is_first
    else:
        fewest = 10 if has_tails else 7 if is_first else 8
    return bool(length >= fewest and np.mean(digits == length) >= 0.8)


def _are_whole(numbers: Vector | None) -> bool:
    """Missing ones aside."""
    parts = () if numbers is None else (numbers[:PROBE], numbers)
    return bool(parts) and not any((np.floor(part) < part).any() for part in parts)


def _count(numbers: Vector) -> int:
    """How many of a few numbers differ."""
    return len(set(numbers[~np.isnan(numbers)].tolist()))


def _are_messages(cells: Cells, is_alone: bool) -> bool:
    """Whether the cells are varied and run to several words, and yet are not names or times.

    Less will do for a column that `is_alone` beside the label.
    """
    glance = cells.strings.gather_every(1 + len(cells.strings) // 100).to_list()
    if len(glance) >= 50 and all(glance) and (len(set(glance)) < 4 or max(map(len, glance)) < 3):
        return False  # as most categories show at once
    if _are_lone_words(cells):
        return False
    voters = _voters(cells.strings)
    filled = voters.filter(voters.str.strip_chars() != "")
    distinct = filled.unique()
    if len(filled) < len(voters) / 20 or len(distinct) < 2:
        return False
    words = int(distinct.str.count_matches(_WORD).sum())
    mean = words / len(distinct)
    is_listing = not is_alone and matching(distinct, r",|\d:\d\d").all()  # as in SMITH, MR. JOHN
    capital = r"(^|[\s(\x22])\p{Lu}" + ("" if is_listing else r"[\p{Ll}.]")
    capitalised = int(distinct.str.count_matches(capital).sum())
    if mean < (8 if is_listing else 5) and capitalised >= 0.75 * words:
        return False
    if 2 * len(distinct) > len(filled):
        return mean >= (1.5 if is_alone else 3)
    return mean >= (2.5 if is_alone else 4) and len(distinct) >= (4 if is_alone else 10)


def _are_lone_words(cells: Cells) -> bool:
    """Whether a short column is plainly categories, which saves it the votes."""
    texts = set(cells.coded.texts if len(cells.strings) <= SHORT else ()) - set(MISSING_NUMBER)
    return bool(texts) and all(map(_LONE_WORD, texts))


def _are_levels(cells: Cells) -> bool:
    """Whether a few whole numbers stand beside levels such as 3+, or words that recur."""
    coded = cells.coded.keeping(~cells.coded.texts.is_in(MISSING_NUMBER).to_numpy())
    others = ~matching(coded.texts, r"^-?\d+$").to_numpy()
    texts, counts = coded.texts.filter(others), coded.counts()[others]
    if not len(texts) or len(coded.texts) > _FEW_LEVELS:
        return False
    recurring_words = (counts > 1) & ~matching(texts, QUANTITY).to_numpy()
    return bool((recurring_words | matching(texts, BOUND).to_numpy()).all())


def _are_amounts(distinct: pl.Series) -> bool:
    """Too many amounts for categories, though they have units or most cells say `unknown`."""
    amounts = distinct.filter(matching(distinct, AMOUNT))
    fewest = 3 if matching(amounts, r"\d[.,]\d").any() else 12
    return len(amounts) >= max(fewest, 2 * (len(distinct) - len(amounts)))


def _voters(text: pl.Series) -> pl.Series:
    """The starts of some cells, from all over the column."""
    if len(text) > _VOTERS:
        text = text.gather(np.linspace(0, len(text) - 1, _VOTERS, dtype=int))
    return text.str.slice(0, 200)
