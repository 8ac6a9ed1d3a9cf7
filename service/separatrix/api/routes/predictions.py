"""Routes that apply a model to rows."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import Field

from separatrix.api.dependencies import (
    DirectRoute,
    NamedModel,
    OwnWork,
    SentToken,
    Upload,
    named_model,
)
from separatrix.api.http.bodies import header
from separatrix.api.http.queries import Parameters, take_parameters
from separatrix.api.http.replies import json_reply
from separatrix.api.request_schemas import LABELLED_ROWS, new_rows
from separatrix.api.routes.prediction_json import Predictions, explanations, predictions
from separatrix.api.routes.prediction_table import table_reply, wants_table
from separatrix.api.services import token, work
from separatrix.core.decision import KernelDecision
from separatrix.core.evaluation import Evaluation
from separatrix.core.model import Model, Prediction
from separatrix.core.points import Points
from separatrix.errors import Forbidden, InvalidSetting
from separatrix.geometry.scene import scene_of
from separatrix.geometry.view import PlaneChoice
from separatrix.jobs.work import Work
from separatrix.limits import Limits
from separatrix.readers.media import Body, is_packed
from separatrix.readers.reading import read_labelled, read_query
from separatrix.readers.request import QueryRows
from separatrix.training.evaluation import evaluate

router = APIRouter(tags=["Predictions"])

# A hop to a thread costs more than a small prediction. These keep the event loop's share of a
# request to a few milliseconds.
_INLINE_BYTES = 256 * 2**10
_INLINE_TEXT_BYTES = 4096
_INLINE_NANOSECONDS = 3e6
_INLINE_MEDIA_TYPES = ("application/json", "application/x-npy")

_CELLS_A_PART = 10
"""A part of an explanation takes about as much room as so many numbers."""

_PREDICT = "/v1/models/{id}/predict"


class PredictionParameters(PlaneChoice, Parameters):
    top_k: int | None = Field(
        None, ge=1, description="Give each row's best classes as `top`, in place of all its scores."
    )
    explain: int | None = Field(
        None, ge=1, le=1000, description="Split each row's score into so many parts, and the rest."
    )
    places: bool = Field(
        False, description="Give each row's place in the view that `axes` and `classes` choose."
    )


_NOTHING_ASKED = PredictionParameters()


class EvaluationReport(Evaluation):
    model_id: str
    warnings: list[str]


_NEW_ROWS = new_rows(PredictionParameters)
# Were the table's schema a string, generated clients would make every caller rule that out.
_ALSO_AS_TABLE = {
    "description": "A result for each row. As CSV, each is a line, with a column for each value.",
    "content": {"text/csv": {"schema": {"$ref": "#/components/schemas/Predictions"}}},
}


@router.post(_PREDICT, response_model=Predictions, responses={200: _ALSO_AS_TABLE})
async def predict(
    stored: NamedModel,
    upload: Annotated[Upload, Depends(_NEW_ROWS)],
    work: OwnWork,
    token: SentToken,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Classify rows. With `Accept: text/csv` the reply is a table."""
    model, (body, query), as_table = stored.model, upload, wants_table(accept)
    asked = _take_asked(query, as_table) if query else _NOTHING_ASKED
    if asked.explain and token and isinstance(model.decision, KernelDecision):
        raise Forbidden(
            "A kernel's explanation shows training rows, so it needs an API key. Leave explain out."
        )

    def read(limits: Limits) -> tuple[QueryRows, list[str]]:
        warnings: list[str] = []
        return read_query(body, query, model, limits, warnings.append), warnings

    def reply(rows: QueryRows, warnings: list[str]) -> Response:
        prediction, places = checked_prediction(model, rows.points, work, asked.top_k), None
        if asked.places:
            places = scene_of(model, asked, work.checkpoint).plane.project(
                model.narrow(rows.points)
            )
        if as_table:
            ids = None if rows.ids is None else (_id_name(model, query), rows.ids)
            return table_reply(model, prediction, stored.id, warnings, ids, places)
        result = predictions(model, prediction, stored.id, warnings, rows.ids, places)
        if asked.explain:
            parts = len(rows.points) * asked.explain
            work.limits.reserve_cells(
                _CELLS_A_PART * parts, f"cells to explain ({_CELLS_A_PART} a part)"
            )
            result["explanations"] = explanations(
                model, rows.points, asked.explain, work.checkpoint
            )
        return json_reply(result)

    if as_table or asked.explain or asked.places or not _is_quick_to_read(body, model):
        return await work.run(lambda: reply(*read(work.limits)))
    rows, warnings = read(work.resources.limits)  # so little claims no room
    if is_cheap(model, len(rows.points), asked.top_k):
        return reply(rows, warnings)
    return await work.run(reply, rows, warnings)


def _id_name(model: Model, query: dict[str, str]) -> str:
    own = model.encoding.id_column if model.encoding else None
    return query.get("id_column") or (own.name if own else "id")


def _take_asked(query: dict[str, str], as_table: bool) -> PredictionParameters:
    asked = take_parameters(query, PredictionParameters)
    if asked.explain and as_table:
        raise InvalidSetting(
            "explain does not apply to a CSV reply. Ask for JSON, or leave it out."
        )
    for name in PlaneChoice.model_fields:
        if getattr(asked, name) is not None and not asked.places:
            raise InvalidSetting(
                f"{name} applies only with places=true. Add that, or leave it out."
            )
    return asked


async def _predict_directly(request: Request) -> Response:
    """Call `predict` with its dependencies. See `app._with_direct_routes`."""
    stored = await named_model(request, request.path_params["id"])
    upload, accept = await _NEW_ROWS(request), header(request, b"accept") or ""
    return await predict(stored, upload, work(request), token(request), accept)


DIRECT = DirectRoute(_PREDICT, _predict_directly)


@router.post("/v1/models/{id}/evaluate", response_model=EvaluationReport)
async def evaluate_model(
    stored: NamedModel, upload: Annotated[Upload, Depends(LABELLED_ROWS)], work: OwnWork
) -> Response:
    """Compare the model's predictions with known labels."""
    model, (body, query) = stored.model, upload

    def report() -> Response:
        warnings: list[str] = []
        dataset = read_labelled(body, query, model, work.limits, warnings.append)
        work.limits.reserve_cells(
            len(dataset.points) * len(model.classes), "scores (rows × classes)"
        )
        evaluation = evaluate(model, dataset, work.checkpoint)
        return json_reply(dict(evaluation, model_id=stored.id, warnings=warnings))

    return await work.run(report)


def _is_quick_to_read(body: Body, model: Model) -> bool:
    if (
        len(body.content) > _INLINE_BYTES
        or body.media_type not in _INLINE_MEDIA_TYPES
        or is_packed(body)
    ):
        return False
    if model.vocabularies:  # a few messages, once Polars and the vocabularies are loaded
        is_ready = all(vocabulary.is_in_use for vocabulary in model.vocabularies)
        return is_ready and len(body.content) <= _INLINE_TEXT_BYTES
    # Records are read as a table, which loads Polars. A wrong guess here costs only time.
    return b'"records"' not in bytes(body.content[:256])


def is_cheap(model: Model, rows: int, top_k: int | None = None) -> bool:
    """Whether predicting so many rows, and writing the reply, may hold up the event loop."""
    classes, decision, problems = len(model.classes), model.decision, model.scheme.n_problems
    terms = problems
    if isinstance(decision, KernelDecision):
        terms = len(decision.support.rows)
        rows += 20  # a first prediction also prepares the vectors
    writing = 50 * classes + 500 * min(top_k or 0, classes)
    row_nanoseconds = terms * (2 + model.n_features / 8) + 10 * problems + writing
    return rows * row_nanoseconds < _INLINE_NANOSECONDS


def checked_prediction(
    model: Model, points: Points, work: Work, top_k: int | None = None
) -> Prediction:
    """Predict, unless the result alone would be past the limit. The work is done in blocks."""
    cells = len(points) * min(top_k or len(model.classes), len(model.classes))
    work.resources.limits.check("max_cells", cells, "scores (rows × classes, or rows × top_k)")
    work.claim_cells(cells)
    return model.predict(points, work.checkpoint, top_k)
