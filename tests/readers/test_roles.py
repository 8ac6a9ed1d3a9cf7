"""Which columns become the label, the features and the IDs, whatever they are named."""

from itertools import product

import numpy as np
import pytest

from separatrix.limits import DEFAULT_LIMITS
from separatrix.readers.reading import describe_columns, read_query
from tests.readers.bodies import ask, body, labelled, labels_of, read, refusal, trained

ROWS = 400
COUNT = np.arange(ROWS)


def draw():
    return np.random.default_rng(0)


def table(header=True, **columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns] * header + [*rows])


def beside_a_feature(cells):
    return table(u=draw().normal(size=len(cells)), v=cells, label=np.arange(len(cells)) % 2)


def with_repeats(numbers):
    return np.where(COUNT % 25 == 1, np.roll(numbers, 1), numbers)


HANDED_OUT = {
    "from 5000": COUNT + 5000,
    "falling": -COUNT,
    "in tens": 10 * COUNT,
    "with repeats": with_repeats(COUNT),
    "with gaps": ["" if row % 20 == 7 else row for row in COUNT],
    "shuffled": draw().permutation(ROWS),
    "shuffled with repeats": with_repeats(draw().permutation(ROWS)),
    "a training share": draw().permutation(ROWS * 5 // 4)[:ROWS],
    "a sample in order": np.sort(draw().permutation(ROWS * 5)[:ROWS]),
    "customers": 15_600_000 + draw().permutation(25 * ROWS)[:ROWS],
    "accounts with repeats": with_repeats(draw().integers(10**8, 10**9, ROWS)),
    "serial numbers": 300_000 + np.cumsum(draw().integers(1, 90, ROWS)),
    "codes with repeats": [f"K{number}" for number in with_repeats(COUNT)],
}
MEASURED = {
    "sorted fractions": np.sort(draw().normal(size=ROWS)),
    "evenly spaced fractions": COUNT / 4,
    "sorted ages": np.sort(draw().integers(18, 90, ROWS)),
    "sorted weights": np.sort(draw().integers(2500, 6500, ROWS)),
    "distinct pay": draw().choice(np.arange(20_000, 150_000), ROWS, replace=False),
    "sorted distinct pay": np.unique(draw().integers(20_000, 150_000, ROWS)),
    "populations": draw().lognormal(15, 2, ROWS).astype(int),
    "round prices": 1000 * draw().choice(np.arange(1000, 9000), ROWS, replace=False),
    "Unix times": np.sort(draw().integers(1_600_000_000, 1_700_000_000, ROWS)),
    "hours": COUNT % 24,
    "unrounded prices": draw().integers(10**6, 10**7, ROWS),
    "file sizes": draw().normal(5e7, 5e6, ROWS).astype(int),
    "sorted pressures": np.sort(draw().normal(101_300, 900, ROWS).astype(int)),
}


@pytest.mark.parametrize("name", HANDED_OUT)
def test_numbers_that_were_handed_out_are_left_out(name):
    text = beside_a_feature(HANDED_OUT[name])
    dataset = read(text)
    assert dataset.feature_names == ("u",)
    assert "Left out 'v'" in dataset.warnings[0]
    assert [column.name for column in read(text, columns="u,v").encoding.columns] == ["u", "v"]


@pytest.mark.parametrize("name", MEASURED)
def test_measurements_are_kept_though_sorted_or_distinct(name):
    assert read(beside_a_feature(MEASURED[name])).feature_names == ("u", "v")


SPECIMENS = np.concatenate([np.sort(part) for part in draw().lognormal(14, 0.8, (20, 20))]).round()


@pytest.mark.parametrize(
    ("first", "is_kept"),
    [
        (COUNT % 250, False),
        (COUNT[:12] + 1001, False),
        (12 - COUNT[:12], False),
        (np.where(COUNT % 9 == 5, COUNT - 1, COUNT)[:40], False),
        (np.cumsum(draw().integers(1, 4, 40)), False),
        (np.unique(draw().integers(10**5, 10**6, 100)), False),
        (SPECIMENS, False),
        (draw().permutation(with_repeats(SPECIMENS)), False),
        (COUNT % 24, True),
        (100 + 10 * COUNT[:12], True),
        (np.sort(SPECIMENS), True),
        (draw().normal(3e6, 5e5, ROWS).round(), True),
    ],
)
def test_less_shows_a_first_column_to_be_handed_out(first, is_kept):
    text = table(v=first, u=draw().normal(size=len(first)), label=COUNT[: len(first)] % 2)
    assert read(text).feature_names == ("v",) * is_kept + ("u",)


def test_a_long_identifier_keeps_every_digit_among_a_rows_cells():
    codes = [str(10**18 + 7 * 10**15 * row + 1) for row in range(30)]
    assert read(beside_a_feature(codes)).cells_of(np.arange(30))["v"] == codes


@pytest.mark.parametrize("form", ["${}.50", "{} kg", "20{:02}-01-31"])
def test_amounts_and_dates_are_no_classes(form):
    text = table(u=draw().normal(size=40), label=map(form.format, range(40)))
    assert "are measurements rather than classes" in refusal(read, text)
    assert len(read(text, text_columns="label").classes) == 40


def test_a_class_for_each_row_is_told_of():
    model = trained(table(u=draw().normal(size=25), label=range(25)))
    assert any("Most classes have one row" in warning for warning in model.warnings)


@pytest.mark.parametrize(
    ("space", "words"), [("་", "བཀྲ ཤིས བདེ ལེགས"), ("፡", "ነፃ ሽልማት ገንዘብ አሁን"), ("", "🎉 💰 🎁 🔥")]
)
def test_messages_are_found_whatever_parts_their_words(space, words):
    notes = [space.join(draw) for draw in product(words.split(), repeat=3)]
    assert read(beside_a_feature(notes)).encoding.columns[1].kind == "words"


@pytest.mark.parametrize(
    "form",
    [
        '"Moss{}, Mrs. John Henry (Ann Lee)"',
        '"MOSS{}, MR. JOHN"',
        "Mon Apr 06 22:19:{} PDT 2009",
    ],
)
def test_long_names_and_times_are_no_messages(form):
    assert read(beside_a_feature([*map(form.format, range(10, 60))])).feature_names == ("u",)


def test_a_few_messages_that_repeat_are_words_and_an_empty_one_gets_its_prediction():
    model = trained(table(note=COLUMNS["note"][:4] * 15, kind=["a", "b"] * 30))
    for copies in 1, 3000:
        points = ask(model, "note\n" + '""\ncall me\n""\n' * copies)
        assert [any(row) for row in points] == [False, True, False] * copies


def test_evenly_spaced_numbers_are_kept_with_a_warning_if_there_is_nothing_else():
    dataset = read(table(dose=range(30), label=[0] * 15 + [1] * 15))
    assert "'dose' may only number the rows" in dataset.warnings[0]
    assert "No column is left" in refusal(read, table(id=range(30), label=[0, 1] * 15))


def test_a_long_tail_of_categories_is_pooled():
    towns = ["Paris"] * 100 + ["Lyon"] * 40 + [f"village {row // 2}" for row in range(260)]
    model, warnings = trained(beside_a_feature(towns)), []
    assert model.feature_names == ("u", "v=Lyon", "v=Paris")
    assert "Pooled the rare categories of 'v'" in model.warnings[0]
    points = ask(model, "u,v\n1,village 3\n1,Lyon\n", warn=warnings.append)
    assert points == [[1, 0, 0], [1, 1, 0]]
    assert "too rare" in warnings[0]


def test_many_categories_that_are_all_common_are_kept():
    dataset = read(beside_a_feature([f"shop {row % 40}" for row in range(ROWS)]))
    assert (dataset.points.shape[1], dataset.warnings) == (41, ())


@pytest.mark.parametrize("cells", ["0 1 2 3+", "2 3 4 5more", "<1 1 2 >2", "1 2 3 unknown"])
def test_a_few_counts_beside_a_level_are_categories(cells):
    assert read(beside_a_feature(cells.split() * 3)).encoding.columns[1].kind == "text"


@pytest.mark.parametrize("cells", ["1 2 3 1 2 3 oops", "1 2 5% 5% 1 2", "1.5 2 3+ 3+ 2 2"])
def test_a_slip_among_a_few_numbers_is_no_category(cells):
    assert "is not a number" in refusal(read, beside_a_feature(cells.split()))


@pytest.mark.parametrize("mark", ["NA", "null", "?"])
def test_in_text_columns_only_an_empty_cell_is_missing(mark):
    text = beside_a_feature(["high", mark, "low", "", "high", mark])
    assert read(text).encoding.columns[1].filled == 3
    model = trained(text, text_columns="v")
    column = model.encoding.columns[1]
    assert (set(column.categories), column.filled) == ({"high", "low", mark}, 1)
    assert ask(model, f"u,v\n0,{mark}\n")[0][1 + column.categories.index(mark)] == 1


def test_na_that_is_as_common_as_a_class_is_asked_about():
    text = table(u=draw().normal(size=30), label=["Europe", "Asia", "NA"] * 10)
    assert "10 rows have 'NA' in column 'label'" in refusal(read, text)
    assert labels_of(read(text, text_columns="label")).count("NA") == 10
    assert read(text, missing="impute").warnings == ("Skipped 10 rows without a label.",)
    rare = table(u=draw().normal(size=41), label=["male", "female"] * 20 + ["NA"])
    assert read(rare).warnings == ("Skipped 1 row without a label.",)


COLUMNS = {
    "size": draw().normal(size=60),
    "age": draw().integers(18, 90, 60),
    "sex": ["f", "m"] * 30,
    "town": ["Nice", "Metz", "Caen"] * 20,
    "flag": [0, 1, 1] * 20,
    "digit": [*range(12)] * 5,
    "row": range(60),
    "note": [f"please call me back about order {row}" for row in range(60)],
}


@pytest.mark.parametrize(
    ("names", "header", "position"),
    [
        ("sex size age", True, 0),
        ("size age flag", True, 2),
        ("note sex", True, 1),
        ("size flag note", True, 1),
        ("digit note", False, 0),
        ("size flag digit", False, 2),
        ("flag size age", False, 0),
        ("flag size sex", False, 2),
        ("size age flag row", False, 2),
        ("sex size flag", True, None),
        ("sex size digit", True, None),
        ("size sex town", True, None),
        ("size flag age", True, None),
        ("note sex flag", True, None),
        ("flag size digit", False, None),
        ("sex size flag", False, None),
        ("sex size town", False, None),
    ],
)
def test_the_label_is_guessed_only_where_one_column_could_be_it(names, header, position):
    text = table(header, **{name: COLUMNS[name] for name in names.split()})
    query = {"header": str(header)}
    described = describe_columns(body(text), query, DEFAULT_LIMITS).label_column
    if position is None:
        assert "Set label_column" in refusal(read, text, **query)
        assert described is None
    else:
        label = read(text, **query).encoding.label_column
        assert (label.position, label.name) == (position, described)


@pytest.mark.parametrize(
    "labels", [[1, 0, 1], ["a", "b", "c"], [f"it is about my topic {n % 12}" for n in range(60)]]
)
def test_beside_messages_the_other_column_is_the_label(labels):
    assert labels_of(read(table(kind=labels, note=COLUMNS["note"][: len(labels)]))) == labels


def test_wordy_classes_are_found_beside_messages_and_an_id():
    labels = [f"it is about my topic {row % 12}" for row in range(60)]
    assert labels_of(read(table(id=range(60), note=COLUMNS["note"], kind=labels))) == labels
    assert "Set label_column" in refusal(read, table(u=COLUMNS["size"], v=-COUNT[:60], k=labels))


def test_messages_in_capitals_are_words():
    notes = [f'"HI, {note.upper()}"' for note in COLUMNS["note"]]
    assert read(table(note=notes, label=COLUMNS["flag"])).encoding.has_words


def test_identifiers_that_are_asked_for_are_kept_with_a_warning():
    dataset = read(beside_a_feature(HANDED_OUT["codes with repeats"]), text_columns="v")
    assert dataset.warnings == ("Most categories of 'v' have one row, and won't recur.",)


def test_points_have_no_columns_to_describe():
    points = body({"points": [[1], [2]], "labels": [0, 1], "C": 2})
    assert "unsupported_media_type" in refusal(describe_columns, points, {}, DEFAULT_LIMITS)


def test_columns_can_be_excluded():
    text = table(**{name: COLUMNS[name] for name in ["size", "sex", "age", "town"]})
    dataset = read(text, exclude_columns="sex,2")
    assert (dataset.feature_names, dataset.encoding.label_column.name) == (("size",), "town")
    assert {column.reason for column in dataset.encoding.ignored_columns} == {"exclude_columns"}
    assert "Did you mean 'size'?" in refusal(read, text, exclude_columns="sise")
    assert "in both" in refusal(read, text, exclude_columns="sex", label_column="sex")
    nested = [{"u": row, "tags": [], "label": row} for row in range(2)]
    assert read({"records": nested, "exclude_columns": ["tags"]}).feature_names == ("u",)


BIRDS = "ring,mass,colour,label\n007,1.5,red,a\n008,2,red,\n009,,blue,a\n009,8,,b\n"


def ids_in(model, content, **query):
    return read_query(body(content), query, model, DEFAULT_LIMITS).ids


def test_ids_and_cells_go_with_their_rows():
    dataset = read(BIRDS, id_column="ring")
    assert dataset.feature_names == ("mass", "colour=blue", "colour=red")
    assert dataset.ids == ["007", "009", "009"]
    assert dataset.take(np.array([1, 0])).ids == ["009", "007"]
    cells = dataset.cells_of(np.array([1, 0]))
    assert (cells["mass"], cells["colour"]) == ([None, 1.5], ["blue", "red"])
    assert {*cells} == {"ring", "mass", "colour"}
    assert cells["ring"] == ["009", "007"]


def test_a_query_gives_its_ids_as_sent():
    model = trained(BIRDS, id_column="ring")
    assert ids_in(model, "mass,colour,ring\n1,red,010\n") == ids_in(model, "010,1,red\n") == ["010"]
    assert ids_in(model, "mass,colour\n1,red\n") is None
    assert ids_in(model, "key,mass,colour\nk,1,red\n", id_column="key") == ["k"]
    assert labelled(model, BIRDS).ids == ["007", "009", "009"]
    for ids in [2**60 + 1, None, 0], [0.5, 1.5], ["7", "=A1"]:
        records = [{"ring": ring, "mass": 1, "colour": "red"} for ring in ids]
        assert ids_in(model, {"records": records}) == ids
    unnamed = trained({"points": [[1, 2], [3, 4]], "labels": [0, 1]})
    assert ids_in(unnamed, "k,5,6\n", id_column="0", header="false") == ["k"]
