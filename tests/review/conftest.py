import json
import signal
import subprocess
import urllib.request
from urllib.error import HTTPError

import pytest

from helpers import EVENTREC, wait_for

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Review:
    """`eventrec review` in a process of its own."""

    def __init__(self, arguments):
        command = [*EVENTREC, "review", "--no-browser", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        self.origin, _, token = self.url.partition("/?token=")
        assert token, "the server didn't start"
        self.base = f"{self.origin}/{token}/"

    def fetch(self, url, data=None, **headers):
        """The status, the body and the headers."""
        try:
            response = DIRECT.open(urllib.request.Request(url, data, headers), timeout=120)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read(), response.headers

    def call(self, path, data, status):
        def answered():
            response = self.fetch(self.base + path, data)
            return response[0] != 503 and response

        found, body, _ = wait_for(answered)
        assert found == status, body
        return json.loads(body)

    def get(self, path, status=200):
        return self.call(path, None, status)

    def post(self, path, body=None, status=200):
        data = body if isinstance(body, bytes) else json.dumps(body or {}).encode()
        return self.call(path, data, status)

    def settle(self):
        """The state, once the scan has ended and the model has seen everything."""

        def settled():
            state = self.get("api/state")
            return not state["scan"]["running"] and state["model"]["status"] == "ready" and state

        return wait_for(settled, pause=0.05)

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            assert self.process.wait(60) == 0
        self.process.stdout.close()


@pytest.fixture
def review():
    started = []

    def start(*arguments):
        started.append(Review(arguments))
        return started[-1]

    yield start
    for each in started:
        each.stop()
