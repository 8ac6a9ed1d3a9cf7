"""Routes for load balancers and monitoring. They need no key."""

import asyncio
from typing import Literal

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from separatrix.api import declarations as declare
from separatrix.api.http.replies import json_reply
from separatrix.api.metrics import exposition
from separatrix.api.services import services

router = APIRouter(tags=["Operations"])


class Health(TypedDict):
    status: Literal["ok"]


@router.get("/healthz", **declare.operation({200: declare.reply("It is alive.", Health)}, []))
async def check_health(request: Request) -> Response:
    """Whether the process answers. It doesn't depend on the database."""
    return json_reply(Health(status="ok"))


@router.get("/readyz", **declare.operation({200: declare.reply("It is ready.", Health)}, [503]))
async def check_readiness(request: Request) -> Response:
    """Whether the server can train and store models."""
    await services(request).check_ready()
    return json_reply(Health(status="ok"))


@router.get(
    "/metrics",
    **declare.operation(
        {
            200: {
                "description": "Metrics.",
                "content": {"text/plain": {"schema": {"type": "string"}}},
            }
        },
        [],
    ),
)
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    text = await asyncio.to_thread(exposition, services(request).jobs)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
