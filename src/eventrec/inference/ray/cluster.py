"""The Ray instance that jobs run their networks on."""

import logging
import os
import secrets
import socket
from importlib.util import find_spec
from typing import Self
from urllib.parse import urlsplit

from eventrec.download import TIMEOUT
from eventrec.errors import EventrecError, reason
from eventrec.terminal import log

LOCAL = "local"

RAY_CHUNK = 16_384  # photos, for a job that goes in chunks: each starts the workers again


class RayCluster:
    """A new local instance of Ray, or the cluster at an address. Pass it to a job as `ray=`.

    As a context manager, it disconnects at the end of the block.
    """

    def __init__(self, address: str = LOCAL):
        if not find_spec("ray"):
            raise EventrecError("Ray is not installed; run pip install 'eventrec[ray]'.")
        self.address = address
        self._joined = False  # by us, as opposed to the calling program

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._joined:
            import ray

            ray.shutdown()
            self._joined = False

    def connect(self) -> None:
        """Before Ray is imported. A job that the cache serves never does."""
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if self.address == LOCAL:  # on loopback only, and closed to the machine's other users
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            os.environ.setdefault("RAY_AUTH_MODE", "token")
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
        from unittest.mock import patch

        import ray

        if ray.is_initialized():
            return
        log.info("Connecting to Ray (%s).", self.address)
        try:
            where = urlsplit(f"//{self.address}")
            if where.port:  # Ray would try for many minutes
                socket.create_connection((where.hostname, where.port), TIMEOUT).close()
            with (
                # Even with statistics off, this server asks cloud metadata addresses where it is.
                patch("ray._private.node.Node.start_api_server"),
                # This prints among the results, on standard output. Real failures are raised too.
                patch("ray._private.worker.listen_error_messages"),
            ):
                ray.init(self.address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise EventrecError(
                f"Ray at {self.address} can't be used ({reason(error).split('. ')[0]}); "
                "check it with `ray status`."
            ) from None
        self._joined = True
