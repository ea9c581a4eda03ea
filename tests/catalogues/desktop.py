"""Runs a desktop program on a virtual screen, with a home of its own and no network."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import ImageGrab

# An empty network namespace: no update check, map tile or face model can be fetched.
# The program runs as an ordinary user, since digiKam's web view doesn't support root.
OFFLINE = ("unshare", "--net", "--map-user=nobody", "--map-group=nogroup")


class Desktop:
    def __init__(self, display: str):
        self.display = display

    @contextmanager
    def running(self, home: Path, *command):
        """Yields the program's process. Its output goes to `home`/output.log."""
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "DISPLAY": self.display,
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": str(home),
            "NO_AT_BRIDGE": "1",
        }
        with open(home / "output.log", "w") as log:
            process = subprocess.Popen(
                [*OFFLINE, "dbus-run-session", "--", *map(str, command)],
                env=environment,
                cwd=home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield process
        except Exception:
            self.screenshot(home / "failure.png")
            raise
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def xdotool(self, *words) -> str:
        command = ["xdotool", *map(str, words)]
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    def windows(self, pattern: str, by: str = "--name") -> list[str]:
        return self.xdotool("search", "--onlyvisible", by, pattern).split()

    def window(self, pattern: str, by: str = "--name") -> str:
        """Waits for a matching window, and gives it the keyboard."""
        window = until(lambda: self.windows(pattern, by), f"the window {pattern}")[0]
        self.xdotool("windowfocus", "--sync", window)
        return window

    def screenshot(self, path) -> None:
        ImageGrab.grab(xdisplay=self.display).save(path)


@contextmanager
def virtual_desktop():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Desktop(":" + server.stdout.readline().strip())
        finally:
            server.terminate()


def until(condition, what: str):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.2)
    return found
