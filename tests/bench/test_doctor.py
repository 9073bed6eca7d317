import copy
import json
import os
import subprocess
import sys

import pytest

from ocrzoo.bench.doctor import diagnose

H100 = {"name": "H100", "capability": 9.0}
HEALTHY = {
    "environment": {
        "numpy": "1.23.5",
        "cores": 4,
        "OMP_NUM_THREADS": "4",
        "OPENBLAS_NUM_THREADS": "1",
    },
    "mxnet": {
        "features": ["CUDA", "MKLDNN"],
        "usable_gpus": 1,
    },
    "mxnet_builds": ["mxnet-cu117"],
    "extras": {"onnx": "1.17"},
    "host_cores": 64,
    "cpu_features": ["avx2"],
    "load": 1.0,
    "shared_memory_mb": 4096,
    "nvidia_gpus": [{"name": "A10", "capability": 8.6}],
    "nvidia_driver": 580,
    "nvidia_error": None,
    "torch": {},
}


def test_a_healthy_machine_has_no_problems():
    assert not list(diagnose(HEALTHY))
    with_pytorch = {"mxnet": {"features": ["MKLDNN"], "usable_gpus": 0}, "torch": {"gpus": [None]}}
    assert not list(diagnose(HEALTHY | with_pytorch))


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"environment": {"OMP_NUM_THREADS": "64"}}, "OMP_NUM_THREADS=4"),
        ({"environment": {"OMP_NUM_THREADS": "1"}}, "OMP_NUM_THREADS=4"),
        ({"environment": {"MXNET_ENGINE_TYPE": "NaiveEngine"}}, "unset MXNET_ENGINE_TYPE"),
        ({"mxnet": {"usable_gpus": 0}, "nvidia_driver": 470}, "update NVIDIA's driver"),
        (
            {"mxnet": {"usable_gpus": 0}, "torch": {"gpus": [None, "out of memory"]}},
            "run nvidia-smi",
        ),
        (
            {"mxnet": {"usable_gpus": 0}, "torch": {"error": "no libcudnn"}},
            "--force-reinstall 'torch>=",
        ),
        ({"distributions": ["ocrzoo", "ocrzoo-runtime"]}, "pip uninstall ocrzoo ocrzoo-runtime"),
        ({"mxnet_builds": ["mxnet", "mxnet-cu117"]}, "uninstall all"),
        ({"mxnet": {"usable_gpus": 0}, "nvidia_gpus": [H100]}, "pip install"),
        ({"mxnet": {"kernels_cached": False}}, "NUMBA_CACHE_DIR"),
        ({"mxnet": {"usable_gpus": 0}, "nvidia_error": "version mismatch"}, "reinstall NVIDIA's"),
        ({"shared_memory_mb": 64}, "--shm-size"),
    ],
)
def test_each_problem_comes_with_its_remedy(changes, remedy):
    facts = copy.deepcopy(HEALTHY)
    for key, value in changes.items():
        facts[key] = {**facts[key], **value} if isinstance(value, dict) else value
    (problem,) = diagnose(facts)
    assert remedy in problem.remedy


def test_it_reports_this_machine(cli):
    status, out, _ = cli("doctor")
    assert (status, "MKLDNN" in out, "cores" in out) == (0, True, True)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ("raise OSError('libquadmath.so.0: cannot open')", "apt install libquadmath0"),
        ("raise OSError('libcuda.so.1: cannot open')", "NVIDIA's driver"),
        ("raise OSError('libcudnn.so.8: cannot open')", "cuDNN 8"),
        ("raise OSError('libnvrtc.so.11.2: cannot open')", "NVRTC"),
        ("raise OSError('libcublas.so.11: cannot open')", "the CUDA toolkit"),
        ("import os; os.kill(os.getpid(), 4)", "status -4"),
    ],
)
def test_it_still_reports_when_mxnet_cannot_load(module, cause, tmp_path):
    (tmp_path / "mxnet.py").write_text(module)
    command = [sys.executable, "-m", "ocrzoo", "doctor", "--json"]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": tmp_path}, capture_output=True)
    report = json.loads(done.stdout)
    assert (done.returncode, report["environment"]["cores"] > 0) == (1, True)
    assert cause in " ".join(report["problems"][0].values())
