"""Routes for load balancers and monitoring. They need no key."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from typing_extensions import TypedDict

from separatrix.api.dependencies import Served
from separatrix.api.metrics import exposition

router = APIRouter(tags=["Operations"])


class Health(TypedDict):
    status: Literal["ok"]


@router.get("/healthz")
async def check_health() -> Health:
    """Whether the process answers. It doesn't depend on the database."""
    return Health(status="ok")


@router.get("/readyz", responses={503: {}})
async def check_readiness(services: Served) -> Health:
    """Whether the server can train and store models."""
    await services.check_ready()
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(services: Served) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    text = await asyncio.to_thread(exposition, services.jobs)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
