"""The Ray instance that jobs run their networks on."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.util import find_spec
from urllib.parse import urlsplit

from eventrec.download import TIMEOUT
from eventrec.errors import EventrecError, reason
from eventrec.terminal import log

LOCAL = "local"


@dataclass
class Cluster:
    address: str
    joined: bool = False  # by us, as opposed to the calling program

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
            if (where := urlsplit(f"//{self.address}")).port:  # Ray would try for many minutes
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
        self.joined = True


current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def on_ray(address: str = LOCAL) -> Iterator[None]:
    """Jobs in this block decode photos and run networks on Ray: a new instance, or a cluster."""
    if not find_spec("ray"):
        raise EventrecError("Ray is not installed; run pip install 'eventrec[ray]'.")
    token = current.set(cluster := Cluster(address))
    try:
        yield
    finally:
        current.reset(token)
        if cluster.joined:
            import ray

            ray.shutdown()
