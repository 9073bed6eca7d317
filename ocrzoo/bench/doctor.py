"""What this machine offers, and what is wrong with it. It needs neither MXNet nor NumPy."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ocrzoo.backend.environment import environment
from ocrzoo.backend.nvidia import Card, Nvidia, ask_nvidia, obstacle
from ocrzoo.errors import last_words
from ocrzoo.system.installation import (
    FULL,
    GET_FULL,
    MXNET_ALONE,
    RUNTIME,
    is_runtime,
    package_version,
    pip_install,
)

_EXTRAS = {"onnx": "onnx", "gluoncv": "backbones"}
_LEAST_SHARED_MB = 256
_SLOW_VALUES = {
    "MXNET_ENGINE_TYPE": "NaiveEngine",
    "MXNET_MKLDNN_ENABLED": "0",
    "MXNET_PROFILER_AUTOSTART": "1",
    "MXNET_EXEC_BULK_EXEC_TRAIN": "0",
    "NUMBA_DISABLE_JIT": "1",
}
# In a process of its own, since a build that does not suit the CPU or the driver can crash.
_PROBE = """
import json
from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.numba_kernels import is_cached
from ocrzoo.backend.mxnet.gpu import gpu_count, why_unusable
(mx.nd.ones(2) * 2).asnumpy()
features = sorted(name for name, one in mx.runtime.Features().items() if one.enabled)
found = {"version": mx.__version__, "features": features, "gpus": gpu_count()}
found["usable_gpus"] = sum(not why_unusable(number) for number in range(found["gpus"]))
print(json.dumps({**found, "kernels_cached": is_cached()}))
"""
_TORCH_PROBE = """
import json, torch
from ocrzoo.backend.pytorch.device import gpu_count, why_unusable
failures = [why_unusable(number) for number in range(gpu_count())]
print(json.dumps({"version": torch.__version__, "gpus": failures}))
"""
_RUNTIME_PROBE = """
import json, numpy, ocrzoo, onnxruntime
ocrzoo.load("lstm_ctc_digits").forward(numpy.zeros((1, 1, 32, 16), "uint8"))
print(json.dumps({"version": onnxruntime.__version__}))
"""


class InstallProblem(NamedTuple):
    level: str  # "error": no model can run; "warning": it is slower than it could be; "note"
    problem: str
    remedy: str


def examine() -> dict[str, Any]:
    lacks_mxnet = is_runtime() and not package_version(FULL)
    mxnet = {} if lacks_mxnet else _probe("MXNet", _PROBE)
    torch = _probe("PyTorch", _TORCH_PROBE) if mxnet and package_version("torch") else {}
    nvidia = ask_nvidia()
    gpus = max(mxnet["gpus"], len(torch.get("gpus", ()))) if "gpus" in mxnet else None
    shared = Path("/dev/shm")
    names = {
        (one.metadata["Name"] or "").lower().replace("_", "-") for one in metadata.distributions()
    }
    info = Path("/proc/cpuinfo")
    flags = set(info.read_text().split()) if info.is_file() else set()
    facts = {
        "environment": {**environment(), "mxnet": mxnet.get("version"), "gpus": gpus},
        "distributions": [name for name in (FULL, RUNTIME) if name in names],
        "runtime": _probe("ONNX Runtime", _RUNTIME_PROBE) if lacks_mxnet else None,
        "mxnet": mxnet,
        "torch": torch,
        "mxnet_builds": sorted(name for name in names if name.split("-")[0] == "mxnet"),
        "extras": {name: package_version(name) for name in _EXTRAS},
        "host_cores": os.cpu_count(),
        "cpu_features": sorted(flags & {"sse4_2", "avx", "avx2", "fma", "avx512f"}),
        "load": psutil.getloadavg()[0],
        "shared_memory_mb": shutil.disk_usage(shared).free >> 20 if shared.is_dir() else None,
        "nvidia_gpus": [card._asdict() for card in nvidia.cards],
        "nvidia_driver": nvidia.driver or None,
        "nvidia_error": nvidia.error,
    }
    return {**facts, "problems": [problem._asdict() for problem in diagnose(facts)]}


def diagnose(facts: dict[str, Any]) -> Iterator[InstallProblem]:
    if len(facts.get("distributions", ())) > 1:
        problem = f"{FULL} and {RUNTIME} are both installed, and overwrite each other's files"
        yield InstallProblem(
            "warning", problem, f"pip uninstall {FULL} {RUNTIME}, and install one of them"
        )
    runtime = facts.get("runtime")
    if runtime is not None:
        if error := runtime.get("error"):
            yield InstallProblem(
                "error", error, "pip install --force-reinstall --no-deps onnxruntime"
            )
        problem = f"this is {RUNTIME}: it runs pretrained models and ONNX exports, without MXNet"
        yield InstallProblem("note", problem, f"to train or export, {GET_FULL}")
        return
    yield from _install_problems(facts)
    yield from _cpu_problems(facts)
    yield from _gpu_problems(facts)


def _install_problems(facts: dict[str, Any]) -> Iterator[InstallProblem]:
    if error := facts["mxnet"].get("error"):
        error, _, needed = error.partition("; you need: ")
        yield InstallProblem("error", error, needed or "see docs/install.md")
    elif "MKLDNN" not in facts["mxnet"]["features"]:
        yield InstallProblem("warning", "this MXNet has no MKL-DNN", pip_install(*MXNET_ALONE))
    if not facts["mxnet"].get("kernels_cached", True):
        problem = "neither the install nor the home folder is writable, so every run compiles anew"
        yield InstallProblem(
            "note", problem, "set NUMBA_CACHE_DIR and MPLCONFIGDIR to writable folders"
        )
    builds = facts["mxnet_builds"]
    if len(builds) > 1:
        problem = f"{' and '.join(builds)} overwrite each other's files"
        yield InstallProblem(
            "warning", problem, "uninstall all of them, and install the one you want"
        )
    for name, version in facts["extras"].items():
        if version is None:
            remedy = f"if you need it, install ocrzoo with its '{_EXTRAS[name]}' extra"
            yield InstallProblem("note", f"{name} is not installed", remedy)


def _cpu_problems(facts: dict[str, Any]) -> Iterator[InstallProblem]:
    found, cores = facts["environment"], facts["environment"]["cores"]
    threads = found["OMP_NUM_THREADS"]
    if threads is None:
        yield InstallProblem(
            "note",
            "OMP_NUM_THREADS is not set: the commands set it, but in your own programs MXNet "
            f"takes half of the host's {facts['host_cores']} cores",
            f"for those, export OMP_NUM_THREADS={min(cores, 8)} OPENBLAS_NUM_THREADS=1",
        )
    elif not threads.isdigit() or not min(cores, 8) // 2 < int(threads) <= cores:
        problem = f"OMP_NUM_THREADS is {threads}, and this process may use {cores} cores"
        yield InstallProblem("warning", problem, f"export OMP_NUM_THREADS={min(cores, 8)}")
    if found["OPENBLAS_NUM_THREADS"] not in (None, "1"):
        problem = "OpenBLAS's threads compete with OpenMP's"
        yield InstallProblem("warning", problem, "export OPENBLAS_NUM_THREADS=1")
    for name, value in _SLOW_VALUES.items():
        if found.get(name) == value:
            yield InstallProblem("warning", f"{name}={value} slows training", f"unset {name}")
    if facts["cpu_features"] and "avx2" not in facts["cpu_features"]:
        problem = "this CPU shows no AVX2, so convolutions are several times slower"
        yield InstallProblem(
            "warning", problem, "in a virtual machine, pass the host's CPU type through"
        )
    if facts["load"] > 0.5 * facts["host_cores"]:
        problem = f"the machine is busy (load {facts['load']:.1f} on {facts['host_cores']} cores)"
        yield InstallProblem("warning", problem, "stop other work before you measure")
    shared = facts["shared_memory_mb"]
    if shared is not None and shared < _LEAST_SHARED_MB:
        problem = f"/dev/shm has {shared} MB free: enough for ocrzoo, not for Gluon's DataLoader"
        yield InstallProblem("note", problem, "docker run --shm-size 2g")


def _gpu_problems(facts: dict[str, Any]) -> Iterator[InstallProblem]:
    mxnet, torch = facts["mxnet"], facts["torch"]
    cards = [Card(**card) for card in facts["nvidia_gpus"]]
    nvidia = Nvidia(cards, facts["nvidia_driver"] or 0, facts["nvidia_error"])
    failures = torch.get("gpus", [])  # for each GPU that it sees: why it cannot use it, or None
    if None not in failures and mxnet.get("usable_gpus"):
        return
    level = "warning" if cards or nvidia.error else "note"
    if not failures:
        yield InstallProblem(level, *obstacle(nvidia, torch.get("error")))
    for number, failure in enumerate(failures):
        if failure:
            yield InstallProblem(level, *obstacle(nvidia, failure, number))


def _probe(engine: str, code: str) -> dict[str, Any]:
    """What `code` prints as JSON in a process of its own, or else the `error` that ended it."""
    home = str(Path(__file__).parents[2])
    script = f"import sys; sys.path.append({home!r})\n{code}"
    try:
        probe = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
        )
    except subprocess.TimeoutExpired:
        return {"error": f"{engine} does not load within two minutes"}
    if probe.returncode:
        cause = last_words(probe.stderr) or f"status {probe.returncode}"
        cause = cause.removeprefix("ocrzoo.errors.InstallError: ")
        return {"error": cause if cause.startswith(engine) else f"{engine} cannot load: {cause}"}
    return dict(json.loads(probe.stdout.splitlines()[-1]))
