"""Lets in only the person who has the address, from the review's own page."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may have another. Any other name may be DNS rebinding.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is in every path. A cookie would be sent to every other server on this machine."""

    def __init__(self, app: ASGIApp, token: str):
        self._app, self._token = app, token
        # For the browser that we start, since other users can read a command's arguments.
        self.single_use_token: str | None = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._stop(scope) or self._app)(scope, receive, send_with_headers)

    def _stop(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("Host", "")
        if (
            not _LOOPBACK.fullmatch(host)
            or headers.get("Origin", f"http://{host}") != f"http://{host}"
        ):
            return PlainTextResponse("This review answers only its own page.", 403)
        if _same(scope["path"].partition("/")[2].partition("/")[0], self._token):
            return None
        given = QueryParams(scope["query_string"]).get("token", "") if scope["path"] == "/" else ""
        if self.single_use_token and _same(given, self.single_use_token):
            given, self.single_use_token = self._token, None
        if _same(given, self._token):
            return RedirectResponse(f"/{self._token}/", 303)
        return PlainTextResponse("Open the whole address that `eventrec review` printed.", 403)


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())
