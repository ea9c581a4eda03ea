"""These tests download published weights, so `make test` leaves them to `make test-real`."""

import os

import pytest


@pytest.fixture(scope="module", autouse=True)
def own_folders(tmp_path_factory):
    """Replaces the fixture of that name in tests/conftest.py, and uses the default engine.

    Converting the network and embedding the texts are slow, so the tests share one cache. If
    EVENTREC_CACHE_DIR is set they use that one, and later commands can reuse their work.
    """
    cache = os.environ.get("EVENTREC_CACHE_DIR") or tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVENTREC_CACHE_DIR", os.path.abspath(os.path.expanduser(cache)))
        patch.delenv("EVENTREC_ENGINE", raising=False)
        patch.chdir(tmp_path_factory.mktemp("work"))
        yield
