import subprocess
import sys

import pytest

from ocrzoo.backend.mxnet import nd
from ocrzoo.backend.mxnet.engine import queue_operator
from ocrzoo.backend.mxnet.transfer import HostView

FORK = """
import os, time
from ocrzoo.backend.mxnet import nd
from ocrzoo.backend.mxnet.engine import queue_operator
array = nd.ones(1)
for forks in (True, False):
    for _ in range(2):
        queue_operator(b"slow", lambda: (time.sleep(0.1), os.write(1, b"x")), [array])
    if forks and not os.fork():
        os._exit(0)
"""


def test_a_function_takes_its_turn_among_the_operators():
    view = HostView(array := nd.ones(100_000))
    for _ in range(10):
        array += 1
        queue_operator(b"double", lambda: view.values.__imul__(2), [array])
    assert set(array.asnumpy()) == {3 * 2**10 - 2}


def test_its_error_is_raised_by_the_next_call():
    queue_operator(b"fail", lambda: 1 / 0, [array := nd.ones(1)])
    array.wait_to_read()
    with pytest.raises(ZeroDivisionError):
        queue_operator(b"next", print, [array])


def test_queued_functions_block_neither_a_fork_nor_the_exit():
    done = subprocess.run([sys.executable, "-c", FORK], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout[:2]) == (0, b"xx")  # at the exit, the rest is dropped


WITHOUT_CSR = """
import sys, scipy.sparse
vars(scipy.sparse).pop("csr", None)
vars(scipy.sparse).pop("__getattr__", None)
import ocrzoo
ocrzoo.train("mf", steps=2, epoch_size=1000, out=sys.argv[1])
assert ocrzoo.mx.nd.array(scipy.sparse.eye(2, format="csr")).stype == "csr"
assert not hasattr(scipy.sparse, "csr")
"""


def test_a_model_is_saved_with_a_scipy_that_has_no_module_csr(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_CSR, tmp_path], capture_output=True, timeout=240
    )
    assert done.returncode == 0, done.stderr.decode()
