import pytest

from support.graph import Watcher, forget_launch


@pytest.fixture(autouse=True)
def clean_master():
    forget_launch()


@pytest.fixture
def watcher():
    with Watcher() as watching:
        yield watching
