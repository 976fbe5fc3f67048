import pytest

from support.guest import KERNELS


# One worker runs all tests of a kernel, so that a guest that several tests share boots only once.
@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in KERNELS],
)
def kernel(request):
    return request.param
