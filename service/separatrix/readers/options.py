"""Settings, from a query string or a JSON body: those for reading, and those for training."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from separatrix.core.columns import DateOrder, DecimalMark, Delimiter, MissingPolicy
from separatrix.core.spec import PerceptronSpec, SearchGrid, Spec, SvmSpec
from separatrix.errors import InvalidSetting, MalformedBody
from separatrix.limits import Limits
from separatrix.readers.json_text import parse_json
from separatrix.wording import counted, quoted, suggestion

Parsed = TypeVar("Parsed")


class ReadingOptions(BaseModel):
    """How to read a body. What is left out is worked out from the data, or refused as unclear."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    label_column: str | int | None = Field(None, description="A name, or a position from 0.")
    columns: list[str | int] | None = Field(
        None, min_length=1, description="Train on these columns alone, in this order."
    )
    exclude_columns: list[str | int] | None = Field(None, description="Leave these columns out.")
    id_column: str | int | None = Field(
        None, description="A column of IDs, which is no feature and comes back with the results."
    )
    text_columns: list[str | int] | None = Field(
        None,
        description="Take these columns as categories, unless they hold messages.",
    )
    free_text_columns: list[str | int] | None = Field(
        None, description="Read these columns as words, and no others. By default they are guessed."
    )
    missing: MissingPolicy | None = Field(
        None, description="What to do about a missing cell; `impute` by default."
    )
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    delimiter: Delimiter | None = Field(None, description="Also by name: `tab`, `semicolon`, ….")
    sheet: str | None = Field(None, description="The name of the workbook's sheet to read.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark.")
    date_order: DateOrder | None = Field(None, description="How to read a date like 01/02/2024.")
    index_base: int | None = Field(None, ge=0, le=1, description="LIBSVM's first index.")
    charset: str | None = Field(None, description="The text's encoding; UTF-8 by default.")
    feature_names: list[str] | None = Field(None, description="One name for each feature.")


NO_OPTIONS = ReadingOptions()
SPEC_SETTINGS = {*SvmSpec.model_fields, *PerceptronSpec.model_fields}
_COLUMN_LISTS = {"columns", "exclude_columns", "text_columns", "free_text_columns"}
_TRAINING_ONLY = {*_COLUMN_LISTS, "feature_names"}
_LAYOUT = {"header", "delimiter", "sheet", "charset"}
DESCRIBING_OPTIONS = {*_COLUMN_LISTS, "label_column", "id_column", *_LAYOUT}
QUERY_OPTIONS = set(ReadingOptions.model_fields) - _TRAINING_ONLY

_TABLE = DESCRIBING_OPTIONS - _LAYOUT | {"missing", "decimal", "date_order", "charset"}
APPLICABLE = {
    "points": {"feature_names", "charset"},
    "records": _TABLE,
    "csv": _TABLE | {"header", "delimiter", "feature_names"},
    "xlsx": _TABLE | {"header", "sheet", "feature_names"},
    "parquet": _TABLE,
    "arff": _TABLE,
    "libsvm": {"index_base", "feature_names", "charset"},
    "npy": {"feature_names"},
}
_TEXT_SETTINGS = {"name", "alias", "label_column", "id_column", "decimal", "charset", "sheet"}
_LIST_SETTINGS = {*_COLUMN_LISTS, "feature_names"}
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_SPEC: TypeAdapter[Spec] = TypeAdapter(Spec)
_OPTIONS = TypeAdapter(ReadingOptions)


def merged(query: Mapping[str, str], in_body: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: _from_query(name, text) for name, text in query.items()}
    for name in settings.keys() & in_body.keys():
        raise InvalidSetting(f"{quoted(name)} is in both the query and the body. Keep one.")
    return settings | dict(in_body)


def refuse_unknown(names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name in known:
            continue
        if name in SPEC_SETTINGS | _TRAINING_ONLY | {"labels", "sample_weights"}:
            raise InvalidSetting(f"{quoted(name)} does not apply to this request. Leave it out.")
        cure = suggestion(name, known) or f" The known ones are {', '.join(sorted(known))}."
        raise InvalidSetting(f"{quoted(name)} is not a known field or setting.{cure}")


def reading_options(settings: Mapping[str, Any], form: str) -> ReadingOptions:
    given = {
        name: value
        for name, value in settings.items()
        if name in ReadingOptions.model_fields and value is not None
    }
    for name in sorted(given.keys() - APPLICABLE[form]):
        raise InvalidSetting(f"{name} does not apply to a body of {form}. Leave it out.")
    return _validated(_OPTIONS, given) if given else NO_OPTIONS


def training_spec(settings: Mapping[str, Any], limits: Limits) -> Spec:
    given = {name: _whole(value) for name, value in settings.items() if name in SPEC_SETTINGS}
    spec = _validated(_SPEC, given)
    if isinstance(spec, PerceptronSpec):
        limits.check("max_epochs", spec.max_epochs, "epochs (max_epochs)")
    return spec


def checked_names(names: list[str], features: int) -> tuple[str, ...]:
    if len(names) != features:
        raise InvalidSetting(
            f"feature_names has {counted(len(names), 'name')} for {counted(features, 'feature')}. "
            "Send one name for each."
        )
    [(name, uses)] = Counter(name.strip() for name in names).most_common(1)
    if uses > 1 or not all(name.strip() for name in names):
        fault = f"has {quoted(name)} more than once" if uses > 1 else "has an empty name"
        raise InvalidSetting(f"feature_names {fault}. Give each feature a name of its own.")
    return tuple(names)


def _whole(value: Any) -> Any:
    """To JSON Schema, 2.0 and 1e3 are integers."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def _from_query(name: str, text: str) -> Any:
    if name in _TEXT_SETTINGS:
        return text
    if name == "delimiter":
        return _DELIMITERS.get(text, text)
    if text.lstrip().startswith(("[", "{")):
        try:
            return parse_json(text.encode(errors="replace"))
        except MalformedBody as error:
            raise InvalidSetting(f"{quoted(name)} must be JSON text. {error.detail}") from None
    if name in _LIST_SETTINGS:
        return text.split(",") if text else []
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def _validated(adapter: TypeAdapter[Parsed], settings: dict[str, Any]) -> Parsed:
    try:
        json.dumps(settings, ensure_ascii=False).encode()
        return adapter.validate_python(settings)
    except UnicodeError:
        raise InvalidSetting(
            "A setting holds broken Unicode: half of a surrogate pair. Send whole characters."
        ) from None
    except ValidationError as error:
        raise InvalidSetting(_explain(error.errors(), settings)) from None


def _explain(problems: list[Any], settings: Mapping[str, Any]) -> str:
    """One sentence for the first setting at fault. A union reports once for each of its arms."""
    algorithm = settings.get("algorithm", "svm")
    paths = [[part for part in problem["loc"] if part != algorithm] for problem in problems]
    if not paths[0]:
        return f"{problems[0]['msg'].removeprefix('Value error, ')}."
    name = paths[0][0]
    own = [(path, p) for path, p in zip(paths, problems, strict=True) if path[:1] == [name]]
    depth = max(len(path) for path, _ in own)
    deepest = [problem for path, problem in own if len(path) == depth]
    path, first = next(pair for pair in own if len(pair[0]) == depth)
    if first["type"] == "extra_forbidden" and depth == 1:
        other = "perceptron" if algorithm == "svm" else "svm"
        return f"{name} does not apply to the {algorithm}. Leave it out, or set algorithm={other}."
    if first["type"] == "extra_forbidden":
        cure = (
            suggestion(path[-1], SearchGrid.model_fields) or " It takes C, gamma, folds and metric."
        )
        return f"{name} has no setting {quoted(path[-1])}.{cure}"
    inner = "".join(f".{part}" for part in path[1:] if part in SearchGrid.model_fields)
    wanted = dict.fromkeys(problem["msg"].removeprefix("Input should be ") for problem in deepest)
    sent = first["input"]
    shown = f"the string {quoted(sent)}" if isinstance(sent, str) else quoted(sent)
    return f"{name}{inner} can't take {shown}. Expected: {', or '.join(wanted)}."
