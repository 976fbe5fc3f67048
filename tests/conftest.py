import pytest

from support.cgroups import Cgroups
from support.requirements import require

pytest_plugins = ["support.selection"]


@pytest.fixture
def root():
    require("root")


@pytest.fixture
def cgroups():
    require("root", "cgroup_v2")
    with Cgroups() as test_cgroups:
        yield test_cgroups
