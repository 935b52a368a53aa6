"""Zygotes that the tests of sessions share, and a new session for each test."""

from contextlib import closing

import pytest
from session_executor import Session, Zygote


@pytest.fixture(scope="session")
def light_zygote(tmp_path_factory):
    with closing(Zygote(tmp_path_factory.mktemp("zygote"))) as zygote:
        yield zygote


@pytest.fixture(scope="session")
def full_zygote(tmp_path_factory):
    modules = ("pandas", "matplotlib.pyplot", "plotly.graph_objects", "plotly.io._renderers")
    with closing(Zygote(tmp_path_factory.mktemp("zygote"), *modules)) as zygote:
        yield zygote


@pytest.fixture
def session(light_zygote, tmp_path):
    with closing(Session(light_zygote, tmp_path)) as made:
        yield made


@pytest.fixture(params=["light_zygote", "full_zygote"])
def either_session(request, tmp_path):
    """One that imports its libraries, and one whose zygote had them."""
    with closing(Session(request.getfixturevalue(request.param), tmp_path)) as made:
        yield made
