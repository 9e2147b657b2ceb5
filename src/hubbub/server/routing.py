"""What all routes of the API have in common."""

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer


def api_router() -> APIRouter:
    """A router for routes under /v1."""
    return APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False))])
