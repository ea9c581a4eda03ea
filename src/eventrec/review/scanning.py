"""The scan, in a process of its own at a low priority, so that the page stays quick.

The process reads its job from standard input, ends when that is closed, and reports in JSON lines.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import psutil

from eventrec.errors import EventrecError, reason
from eventrec.review.collection import Scope
from eventrec.review.job import Job
from eventrec.terminal import log

CHUNK = 32  # files in a transaction, for which an answer may have to wait
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 15)  # the first is on Windows


@dataclass(frozen=True)
class Progress:
    running: bool = True
    done: int = 0
    total: int | None = None
    skipped: int = 0
    error: str | None = None


class BackgroundScan:
    def __init__(self, job: Job):
        self.progress = Progress()
        self.folders: frozenset[bytes] = frozenset()  # the real folders that links have led to
        command = [sys.executable, "-P", "-m", __name__]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        with suppress(psutil.Error):
            psutil.Process(self._process.pid).nice(_LOW_PRIORITY)
        print(json.dumps(msgspec.to_builtins(job)), file=self._process.stdin, flush=True)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def stop(self) -> None:
        """A scan can be killed at any moment."""
        self._process.terminate()
        self._listener.join(5)

    def _listen(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            report = json.loads(line)
            if "warning" in report:
                log.warning("%s", report["warning"])
            elif "folder" in report:
                self.folders |= {os.fsencode(report["folder"])}
            else:
                self.progress = replace(self.progress, **report)
        status, error = self._process.wait(), self.progress.error
        if status and not error:
            error = f"The scan ended early, with the status {status}; start the review again."
        self.progress = replace(self.progress, running=False, error=error)


class _Reporter(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._out = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # so that nothing that a plugin prints is taken for a report

    def send(self, **report: Any) -> None:
        self._out.write(json.dumps(report) + "\n")
        self._out.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(warning=record.getMessage())


def _scan(job: Job, reporter: _Reporter) -> None:
    from eventrec.inference.ray.cluster import RayCluster
    from eventrec.library.scan import Scanner
    from eventrec.library.store import opened
    from eventrec.library.vectors import vectors_of
    from eventrec.photos.find import LeftOut, as_paths, find_photos

    roots, left_out, done = as_paths(job.roots), LeftOut(), 0
    paths = find_photos(roots, left_out)
    reporter.send(total=len(paths))

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        reporter.send(done=done, skipped=len(left_out.skipped))

    with RayCluster(job.ray) if job.ray else nullcontext() as cluster:
        pipeline, _ = job.open({**job.running, "ray": cluster})
        with (
            opened(job.library, "write") as store,
            vectors_of(store, pipeline, left_out) as vectors,
        ):
            scanner = Scanner(store, vectors if vectors.keeps else None, left_out)
            scope = Scope(job.roots)
            for files in scanner.run(paths, advance, CHUNK):
                for file in files:
                    if not scope.has(*file.key):
                        scope = scope.with_folders([file.folder])
                        reporter.send(folder=os.fsdecode(file.folder))
            scanner.finish(roots)


def _end_with_the_parent() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends this
    job, reporter = msgspec.convert(json.loads(sys.stdin.readline()), Job), _Reporter()
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    log.handlers, log.propagate = [reporter], False
    warnings.filterwarnings("ignore", module="PIL")
    try:
        _scan(job, reporter)
    except EventrecError as error:
        reporter.send(error=str(error))
    except OSError as error:
        reporter.send(error=f"The scan failed ({reason(error)}).")


if __name__ == "__main__":
    _main()
