"""What all routes of the API have in common: how options arrive, and how errors leave."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from typing import Any, get_origin
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import FormData, QueryParams
from starlette.requests import ClientDisconnect

from hubbub.errors import HubbubError, InputError, NotEnrolledError
from hubbub.gallery import DifferentVoiceError, ReadOnlyError, SeveralVoicesError

STATUSES = {NotEnrolledError: 404, DifferentVoiceError: 409, InputError: 422, ReadOnlyError: 403, HubbubError: 503}
# In place of remedies that speak of the command line.
REMEDIES: dict[type[HubbubError], str] = {
    DifferentVoiceError: "If it is the same person after all, send force=true",
    SeveralVoicesError: "Open the recording as a timeline, and name the right voice there",
}
CLIENT_GONE = 499


@dataclass(frozen=True)
class Problem:
    detail: str
    """The cause, and what to do about it."""


def api_router() -> APIRouter:
    """A router for routes under /v1."""
    return APIRouter(
        prefix="/v1",
        route_class=_StrictRoute,
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
    )


def check_options(given: list[tuple[str, Any]], known: set[str], repeatable: frozenset[str] = frozenset()) -> None:
    """An option that is passed over would give an answer to another question than the one asked."""
    values: dict[str, Any] = {}
    for name, value in given:
        if name not in known:
            remedy = f"This call takes: {', '.join(sorted(known)) or 'nothing'}"
            raise InputError(f"There is no option {name[:50]!r}", remedy)
        if values.setdefault(name, value) != value and name not in repeatable:
            raise InputError(f"{name} was given more than once", "Give one")


class _StrictRoute(APIRoute):
    """Takes each option from the address or from the form, and refuses any that it does not know."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            try:
                async with request.form() as form:
                    self._merge_options(request, form)
                    return await handle(request)
            except HubbubError as error:
                return _explain(error)
            except RequestValidationError as error:
                return _problem(" ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors()), 422)
            except ClientDisconnect:
                return Response(status_code=CLIENT_GONE)
            except asyncio.CancelledError:
                return _problem("The server is stopping. Try again once it has been started.", 503)
            except OSError as error:
                return _problem(f"The server cannot hold the audio: {error.strerror}. Check its temporary folder.", 503)

        return handler

    def _merge_options(self, request: Request, form: FormData) -> None:
        """Moves the options that came in the form to the query string, where the route looks for them."""
        options = set(_query_names(self.dependant))
        fields = {field.alias: field.field_info.annotation for field in self.dependant.body_params}
        lists = frozenset(name for name, annotation in fields.items() if get_origin(annotation) is list)
        query = QueryParams(request.scope["query_string"]).multi_items()
        query += [(name, value) for name, value in form.multi_items() if name in options and isinstance(value, str)]
        rest = [(name, value) for name, value in form.multi_items() if (name, value) not in query]
        check_options(query, options)
        check_options(rest, options | set(fields), lists)
        if misplaced := options & {name for name, _ in rest}:
            raise InputError(f"{misplaced.pop()} must be text, not a file")
        request.scope["query_string"] = urlencode(query).encode()


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (field.alias for field in dependant.query_params)
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


def _explain(error: HubbubError) -> Response:
    status = next(code for kind, code in STATUSES.items() if isinstance(error, kind))
    return _problem(str(HubbubError(error.cause, REMEDIES.get(type(error), error.remedy))), status)


def _problem(detail: str, status: int) -> Response:
    return JSONResponse({"detail": detail}, status)
