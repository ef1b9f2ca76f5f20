import os
from importlib import import_module
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings
from libraries import LIBRARIES, need_gpu

# Each of the test processes would otherwise take most of the GPU.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_NUM_CPU_DEVICES"] = "3"
os.environ["JAX_ENABLE_X64"] = "1"
# Triton reads this as it is imported, which PyTorch may do for any test.
if find_spec("torch") and not import_module("torch").cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("STREW_EXAMPLES", "40")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", params=list(LIBRARIES))
def library(request):
    return LIBRARIES[request.param]()


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda":
        need_gpu(torch.cuda.is_available())
    return request.param


@pytest.fixture
def cuda():
    need_gpu(pytest.importorskip("torch").cuda.is_available())
    return "cuda"


@pytest.fixture(autouse=True)
def no_error_is_left_on_a_gpu():
    yield
    pytest.importorskip("strew").check()
