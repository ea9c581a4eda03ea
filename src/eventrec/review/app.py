"""The review's addresses. Each handler runs in a thread, and returns a response or JSON."""

import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from eventrec.errors import EventrecError, UsageError, reason
from eventrec.inference.cache import Cache
from eventrec.library.exporting import answer_lines
from eventrec.photos.decode import BrokenPhoto
from eventrec.review import changing, reading
from eventrec.review.pictures import picture
from eventrec.review.results import Approval, KeywordChoices, KeywordWriter, save_model
from eventrec.review.session import Conflict, NotFound, NotReady, Session
from eventrec.terminal import printable

MAX_BODY = 200 * 10**6  # a raw photo to search by
MAX_SENTENCE = 2000
_STATUS: dict[type, int] = {NotFound: 404, Conflict: 409, BrokenPhoto: 422, NotReady: 503}

Handler = Callable[[Request, bytes], Any]


class _Wanted(msgspec.Struct):
    ids: list[int]
    event: str | None = None


def make_app(session: Session, token: str, cache: Cache | None, runs: Path) -> Starlette:
    desk, writer = session.desk, KeywordWriter()
    gets: dict[str, Callable[[Request], Any]] = {
        "api/state": lambda _: reading.state(session),
        "api/list": lambda request: _list(session, request),
        "api/dates": lambda _: _dates(session),
        "api/occasions": lambda request: reading.occasions(session.outlook(), _unchecked(request)),
        "api/proposals": lambda _: _proposals(session),
        "api/questions": lambda request: _questions(session, request.query_params.get("event")),
        "api/history": lambda _: reading.history(session),
        "api/answers.csv": lambda _: _export(session),
        "photos/{photo:int}/{size}": lambda request: picture(desk, cache, request),
    }
    posts: dict[str, Handler] = {
        "api/photos": _taking(
            _Wanted, lambda w: reading.details(session.outlook(), w.ids, w.event)
        ),
        "api/answers": _taking(changing.GivenAnswers, lambda body: changing.answer(desk, body)),
        "api/events": _taking(changing.EventChange, lambda body: changing.change_event(desk, body)),
        "api/undo": _taking(changing.Undoing, lambda body: changing.undo(desk, body)),
        "api/paths": _taking(changing.Selection, lambda body: _paths(session, body)),
        "api/keywords/preview": _taking(KeywordChoices, lambda body: writer.preview(session, body)),
        "api/keywords/write": _taking(Approval, lambda body: writer.write(session, body)),
        "api/model": lambda *_: save_model(session, runs),
        "api/search": lambda request, body: _search_by_upload(session, request, body),
    }
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    routes = [
        *(_route("GET", path, _without_body(handler)) for path, handler in gets.items()),
        *(_route("POST", path, handler) for path, handler in posts.items()),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])


def _without_body(handler: Callable[[Request], Any]) -> Handler:
    return lambda request, _: handler(request)


def _taking[Body](kind: type[Body], handler: Callable[[Body], Any]) -> Handler:
    return lambda _, body: handler(msgspec.json.decode(body, type=kind))


def _route(method: str, path: str, handler: Handler) -> Route:
    def respond(request: Request, body: bytes) -> Response:
        try:
            result = handler(request, body)
        except EventrecError as error:
            return _error(str(error), _STATUS.get(type(error), 400))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return _error(f"The request is malformed ({reason(error)}).", 400)
        except OSError as error:
            return _error(f"{error.filename or 'A file'}: {reason(error)}.", 400)
        return result if isinstance(result, Response) else _json(result)

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY:
                    return _error(f"That is over the limit of {MAX_BODY // 10**6} MB.", 413)
        except ClientDisconnect:
            return _error("The request was cut short.", 400)
        return await run_in_threadpool(respond, request, bytes(body))

    return Route(f"/{path}", endpoint, methods=[method])


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _error(sentence: str, status: int) -> Response:
    return _json({"error": printable(sentence)}, status)


def _unchecked(request: Request) -> bool:
    return request.query_params.get("unchecked") == "1"


def _list(session: Session, request: Request) -> reading.Json:
    query, outlook, unchecked = request.query_params, session.outlook(), _unchecked(request)
    photo = msgspec.convert(query.get("photo", "0"), int, strict=False)
    match query.get("view", "all"):
        case "event":
            return reading.of_event(session, outlook, query.get("event", ""), unchecked)
        case "occasion":
            return reading.of_occasion(outlook, photo, unchecked)
        case "all":
            rows = outlook.collection.newest_first
        case "month":
            rows = reading.of_month(outlook, query.get("month", ""))
        case "none":
            rows = reading.of_no_event(session, outlook)
        case "similar":
            rows = session.finder().like_photo(outlook, photo)
        case "search" if 0 < len(text := query.get("text", "").strip()) <= MAX_SENTENCE:
            rows = session.finder().like_query(outlook, text)
        case _:
            raise UsageError(f"Choose a list, or type from 1 to {MAX_SENTENCE:,} characters.")
    return reading.listed(outlook, rows, unchecked)


def _search_by_upload(session: Session, request: Request, data: bytes) -> reading.Json:
    outlook, name = session.outlook(), request.query_params.get("name", "The photo")
    return reading.listed(
        outlook, session.finder().like_upload(outlook, name, data), _unchecked(request)
    )


def _dates(session: Session) -> list[reading.Json]:
    sizes = session.desk.collection.month_sizes()
    return [{"month": month, "count": count} for month, count in sizes.items()]


def _proposals(session: Session) -> list[reading.Json]:
    return session.finder().proposals(session.outlook())


def _questions(session: Session, event: str | None) -> reading.Json:
    return session.finder().questions(session.outlook(), event or None)


def _paths(session: Session, selection: changing.Selection) -> reading.Json:
    collection = session.desk.collection
    files = (collection.files[collection.rows[photo]] for photo in selection.of(collection))
    return {"paths": [printable(file.path) for file in files]}


def _export(session: Session) -> Response:
    with session.desk.library() as library:
        text = "".join(f"{line}\n" for line in answer_lines(library))
    headers = {"Content-Disposition": 'attachment; filename="answers.csv"'}
    return Response(text.encode("utf-8-sig", "backslashreplace"), 200, headers, "text/csv")
