import pytest

from support.deployment.cluster import Cluster
from support.deployment.tools import BASE_ROOT, FROM_SOURCE, SANDBOX_DIRECTORY, check_output
from support.exporter import BUILD, LOADS, ROOT
from support.requirements import require


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """The exporter's .deb of this build. The library's packages are beside it."""
    require("root", "base_root")
    directory = tmp_path_factory.mktemp("package")
    check_output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    (package_path,) = directory.glob("hwperf-exporter_*.deb")
    return package_path


@pytest.fixture(scope="session")
def images(package, tmp_path_factory):
    """Archives of the exporter's image and of the load generator's."""
    directory = tmp_path_factory.mktemp("images")
    # Without a .deb, the Dockerfile compiles one.
    build_options = [] if FROM_SOURCE else [f"--build-context=package={package.parent}"]
    script = (
        SANDBOX_DIRECTORY / "build-images",
        directory,
        BASE_ROOT,
        LOADS / "load",
        *build_options,
    )
    check_output("unshare", "--mount", *script, cwd=ROOT, timeout=7200)
    return directory / "hwperf-exporter.tar", directory / "load.tar"


@pytest.fixture(scope="module")
def cluster(images, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), images) as running:
        yield running
