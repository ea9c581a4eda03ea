"""One ExifTool, kept running, since starting it takes longer than writing a photo."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO

from eventrec.errors import EventrecError

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_INSTALL = {
    "darwin": "with 'brew install exiftool'",
    "win32": "with 'winget install OliverBetz.ExifTool'",
}
_INSTALL_ON_LINUX = "with 'sudo apt install libimage-exiftool-perl' or from https://exiftool.org"


def find_exiftool() -> str:
    program = shutil.which("exiftool")
    if not program:
        raise EventrecError(
            "--embed needs ExifTool, which is not on the PATH; "
            f"install it {_INSTALL.get(sys.platform, _INSTALL_ON_LINUX)}."
        )
    return os.path.abspath(program)


class ExifTool:
    """It works in `folder`, on files that we name, so it never parses a user's text as a command.

    It writes no file itself: results come through a pipe, and a full disk is our own OSError.
    """

    def __init__(self, program: str):
        self.folder = Path(tempfile.gettempdir(), f"eventrec-{secrets.token_hex(8)}")
        self._messages = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        command = [program, "-config", "", "-stay_open", "True", "-@", "-"]
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", _SUPERVISOR, self.folder, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            bufsize=0,
            start_new_session=True,  # a signal to our process group must not stop the clearing up
        )
        self.running = True
        try:
            self.read(["-ver"])
        except ChildProcessError:
            raise EventrecError(f"{program} does not start; install ExifTool again.") from None

    def read(self, arguments: Sequence[str]) -> bytes:
        output = BytesIO()
        self.run(arguments, output)
        return output.getvalue()

    def run(self, arguments: Sequence[str], output: IO[bytes]) -> None:
        """Raises ValueError if ExifTool refuses, and ChildProcessError if it dies."""
        self._messages.seek(0)
        self._messages.truncate()
        try:
            self._exchange(arguments, output)
        except BaseException:
            self.close()  # the rest of its answer would be taken for the next one
            raise
        self._messages.seek(0)
        messages = self._messages.read().decode(errors="replace")
        if error := re.search(r"^Error:? (?:\[minor\] )?(.*?)(?: - \S+)?\s*$", messages, re.M):
            raise ValueError(f"ExifTool refuses it ({error[1]})")

    def _exchange(self, arguments: Sequence[str], output: IO[bytes]) -> None:
        assert self._process.stdin
        assert self._process.stdout
        number = secrets.randbits(100)  # so that no photo's bytes can look like the end
        end = re.compile(rb"\{ready%d\}\r?\n\Z" % number)
        with suppress(OSError):  # if it has died, its output ends
            self._process.stdin.write("\n".join([*arguments, f"-execute{number}\n"]).encode())
        held = b""
        while not (found := end.search(held)):
            output.write(held[:-64])  # the rest may be the start of the end mark
            data = self._process.stdout.read(2**16)
            if not data:
                raise ChildProcessError("ExifTool stopped while working on it")
            held = held[-64:] + data
        output.write(held[: found.start()])

    def close(self) -> None:
        self.running = False
        self._messages.close()
        with self._process:  # closes the pipes, and waits
            pass
