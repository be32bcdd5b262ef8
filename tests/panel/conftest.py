import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The command's panel steps have one thread, and such small matrices are quicker on one."""
    with threadpool_limits(1, "blas"):
        yield
