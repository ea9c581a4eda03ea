"""`review` on the library benchmark's photos: at rest, and while it scans new ones.

The first screen and the scrolling are measured in headless Chromium, and the rest over HTTP.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

from playwright.sync_api import Page, sync_playwright

from benchmarks.archive import make_photos
from benchmarks.bench import EVENTREC, Bench, Row, timed
from benchmarks.library import make_library

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_QUIET = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PICTURES_SHOWN = "[...document.images].filter(image => image.naturalWidth).length >= 12"
_FRAME_TIMES = """async () => {
    const scrolls = e => e.scrollHeight > 1e5 && getComputedStyle(e).overflowY !== "visible";
    const scroller = [...document.querySelectorAll("*")].findLast(scrolls);
    const frames = [];
    for (let last = await new Promise(requestAnimationFrame); frames.length < 300; ) {
        scroller.scrollTop += 120;
        const now = await new Promise(requestAnimationFrame);
        frames.push((now - last) / 1000);
        last = now;
    }
    return frames;
}"""


def rows(bench: Bench) -> Iterator[Row]:
    work, sources = bench.work, bench.split("train")
    make_photos(work / "all", sources, bench.archive)
    make_library(work / "library.sqlite", [work / "all"], sources)
    yield from measure(work / "library.sqlite", work / "all", sources, work)


def measure(library: Path, photos: Path, sources: Sequence[Path], work: Path) -> Iterator[Row]:
    make_photos(work / "new", random.sample(sources, 100), 3000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        for when, folders in (("at rest", [photos]), ("during a scan", [work / "new", photos])):
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            for title, times in _times(page, library, folders):
                slowest = f"at worst {1000 * max(times):.0f} ms" if len(times) > 1 else ""
                yield Row(f"{title}, {when}", statistics.median(times), result=slowest)
            page.close()


def _times(page: Page, library: Path, folders: list[Path]) -> Iterator[tuple[str, list[float]]]:
    started, scanning = time.perf_counter(), len(folders) > 1
    with _server(library, folders) as address:
        opened = time.perf_counter()
        page.goto(address)
        page.wait_for_function(f"() => {_PICTURES_SHOWN}")
        yield "The first screen, from opening the address", [time.perf_counter() - opened]
        yield "The first screen, from the command's start", [time.perf_counter() - started]
        call = _caller(address.replace("/?token=", "/") + "/api/")
        _until(lambda: call("state")["model"]["status"] == "ready")
        yield "Every photo scored, from the command's start", [time.perf_counter() - started]
        call(f"list?view=search&text={random.random()}")  # waits for the text model
        if scanning:
            _until(lambda: call("state")["scan"]["done"])
        else:
            _until(lambda: not call("state")["scan"]["running"])
        yield "A frame while scrolling", page.evaluate(_FRAME_TIMES)

        ids, event = call("list")["ids"], call("state")["events"][0]["name"]

        def answer() -> None:
            call(
                "answers",
                {"answers": [{"kind": "not", "event": event, "photos": [random.choice(ids)]}]},
            )

        def new_questions() -> None:
            answer()
            _until(lambda: call("state")["model"]["status"] == "ready")
            call("questions")

        def new_event() -> None:
            name = f"{random.choice(['boat', 'dog', 'tea'])} show {random.randrange(10**6)}"
            call("events", {"do": "add", "name": name})
            call(f"list?view=event&event={quote(name)}")

        def search() -> None:
            call(f"list?view=search&text={quote(f'a crowd of {random.randrange(10**6)} people')}")

        jobs = {
            "A search by a new sentence": (search, 9),
            "A search by a photo": (lambda: call(f"list?view=similar&photo={min(ids)}"), 9),
            "New suggestions after an answer": (new_questions, 5),
            "A new event's photos": (new_event, 3),
            "The list of occasions": (lambda: call("occasions"), 3),
            "Saving an answer": (answer, 40),
        }
        for title, (job, count) in jobs.items():
            yield title, [time.sleep(0.2) or timed(job)[0] for _ in range(count)]  # type: ignore[func-returns-value]
        assert call("state")["scan"]["running"] == scanning


@contextmanager
def _server(library: Path, folders: list[Path]) -> Iterator[str]:
    flags = ["--library", str(library), "--no-browser", "--port", "0"]
    command = [sys.executable, *EVENTREC, "review", *map(str, folders), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def _caller(base: str) -> Callable[..., Any]:
    def call(path: str, body: object = None) -> Any:
        while True:
            try:
                with _DIRECT.open(
                    base + path, json.dumps(body).encode() if body else None
                ) as reply:
                    return json.load(reply)
            except HTTPError as error:
                if error.code != 503:
                    raise
            time.sleep(0.1)

    return call


def _until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.1)
