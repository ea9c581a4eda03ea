"""`review`: starting and stopping the server."""

from __future__ import annotations

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import uvicorn

from eventrec.errors import EventrecError, UsageError, reason
from eventrec.files import StrPath
from eventrec.inference.cache import Cache
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.library.editing import event_name
from eventrec.library.history import name_events
from eventrec.library.store import library_path, opened
from eventrec.photos.find import as_paths, must_exist
from eventrec.review.app import make_app
from eventrec.review.desk import Desk
from eventrec.review.guard import Guard
from eventrec.review.job import Job
from eventrec.review.session import Session
from eventrec.words.lists import Labels, described

if TYPE_CHECKING:
    from eventrec.recipes.recipe import Recipe

PORT = 8642


def review(
    photos: StrPath | Iterable[StrPath],
    labels: Labels | None = None,
    *,
    model: StrPath | None = None,
    recipe: Recipe | StrPath | None = None,
    backbone: Sequence[str] = (),
    library: StrPath | None = None,
    runs: StrPath = "runs",
    port: int | None = None,
    browser: bool = True,
    on_ready: Callable[[str], object] = lambda address: print(address, flush=True),
    **options: Unpack[RunKeywords],
) -> None:
    """Serve the review of these photos on this machine, until Ctrl-C.

    `model` is a model's file to start from. Saved models go in new folders under `runs`.
    `on_ready` is given the address to open.
    """
    if model and (recipe or backbone):
        raise UsageError("A model has its own recipe; give --model or a recipe's flags, not both.")
    names = {event_name(name): texts for name, texts in described(labels).items()} if labels else {}
    job = _job(as_paths(photos), model, recipe, backbone, library, RunOptions(**options))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        with opened(job.library, "write") as store:
            name_events(store, "review", names)
        session = stack.enter_context(closing(Session(Desk(job, list(names)))))
        cache = stack.enter_context(closing(Cache(quiet=True))) if job.cache else None
        token = secrets.token_urlsafe(24)
        guard = Guard(make_app(session, token, cache, Path(runs)), token)
        settings = uvicorn.Config(
            guard,
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=3,
        )
        server = uvicorn.Server(settings)
        # A request would otherwise wait 5 ms for a busy thread after each of its calls to SQLite.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0003)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token="
        on_ready(address + token)
        if browser and _has_a_screen():
            launch = (f"{address}{guard.single_use_token}",)
            threading.Thread(target=webbrowser.open, args=launch, daemon=True).start()
        session.start(on_failure=lambda: setattr(server, "should_exit", True))
        with suppress(KeyboardInterrupt):
            server.run([listener])
    if session.failure:
        raise session.failure


def _job(
    roots: Sequence[Path],
    model: StrPath | None,
    recipe: Recipe | StrPath | None,
    backbone: Sequence[str],
    library: StrPath | None,
    options: RunOptions,
) -> Job:
    for path in [*roots, *as_paths(model or ())]:
        must_exist(path)
    recipe, weights = recipe or "default", options.weights
    return Job(
        roots=[str(root) for root in roots],
        library=str(library_path(library)),
        model=os.fspath(model) if model else None,
        recipe=os.fspath(recipe) if isinstance(recipe, str | os.PathLike) else recipe.to_dict(),
        backbones=list(backbone),
        device=options.device,
        precision=options.precision,
        cache=options.cache,
        weights=(
            {name: os.fspath(path) for name, path in weights.items()}
            if isinstance(weights, Mapping)
            else os.fspath(weights)
            if weights
            else None
        ),
        ray=options.ray.address if options.ray else None,
    )


def _listen(port: int | None) -> socket.socket:
    """On loopback only. Without a port, the usual one, or any that is free."""
    try:
        listener = socket.create_server(("127.0.0.1", PORT if port is None else port))
    except OSError as error:
        if port is not None:
            raise EventrecError(
                f"Port {port} can't be used ({reason(error)}); choose another."
            ) from None
        listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or replies wait for 40 ms
    return listener


def _has_a_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
