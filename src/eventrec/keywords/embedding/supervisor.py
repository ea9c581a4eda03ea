"""A script that passes its input to ExifTool, and clears up when that input ends.

An ExifTool that is kept running ignores the end of its input, so on its own it would outlive an
eventrec that was killed. The arguments are the scratch folder and then ExifTool's command.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress


def supervise(folder: str, command: list[str]) -> None:
    os.mkdir(folder, 0o700)
    try:
        exiftool = subprocess.Popen(command, stdin=subprocess.PIPE, cwd=folder)
        os.close(1)  # so that eventrec sees the output end if ExifTool dies
        assert exiftool.stdin
        with suppress(OSError):
            for line in sys.stdin.buffer:
                exiftool.stdin.write(line)
                exiftool.stdin.flush()
        with suppress(subprocess.TimeoutExpired):
            exiftool.communicate(b"\n-stay_open\nFalse\n", timeout=2)
        exiftool.kill()
        exiftool.wait()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    supervise(sys.argv[1], sys.argv[2:])
