"""Keeping every page but our own away from the server."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_UPLOAD_MEGABYTES, _MOST_JSON_MEGABYTES = 1000, 16

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Passes on only the requests that know the token, and that name this server and no other.

    The token is the first part of every path. Unlike a cookie, it then reaches no other port.

    Attributes
    ----------
    address
        Of the page.
    once
        An address that leads there one time. Other users of a machine can read the command that
        starts a browser.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._hosts = app, (f"127.0.0.1:{port}", f"localhost:{port}")
        self._root = f"/{secrets.token_urlsafe(24)}"
        self._ticket: str | None = f"/{secrets.token_urlsafe(24)}"
        self.address = f"http://{self._hosts[0]}{self._root}/"
        self.once = f"http://{self._hosts[0]}{self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve one request."""

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http":
            inner = {**scope, "path": scope["path"].removeprefix(self._root)}
            await (self._own_answer(scope) or self._app)(inner, receive, send_guarded)

    def _own_answer(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(403, "This server answers only its own page.")
        first = "/" + path[1:].partition("/")[0]
        if self._ticket and secrets.compare_digest(first.encode(), self._ticket.encode()):
            self._ticket = None
            return RedirectResponse(f"{self._root}/")
        if not secrets.compare_digest(first.encode(), self._root.encode()):
            return _refusal(403, "Open the address that leukoscope review printed.")
        if path == self._root:
            return RedirectResponse(f"{self._root}/")
        if "transfer-encoding" in headers:
            return _refusal(411, "A request must state its length.")
        most = MOST_UPLOAD_MEGABYTES if scope["method"] == "PUT" else _MOST_JSON_MEGABYTES
        if int(headers.get("content-length", 0)) > most * 1e6:
            return _refusal(413, f"It is over the limit of {most:,} MB.")
        return None


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status, {"Connection": "close"})
