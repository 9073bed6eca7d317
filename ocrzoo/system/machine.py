"""What this process runs on. Importing it loads neither NumPy nor MXNet, which set threads."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MXNET_CPU_WORKER_NTHREADS")


def usable_cores() -> int:
    """The cores that this process may use, under its affinity mask and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        paths = [Path("/sys/fs/cgroup", name) for name in files]
        if all(path.is_file() for path in paths):
            quota, period = " ".join(path.read_text() for path in paths).split()
            if quota.isdigit():
                cores = min(cores, -(-int(quota) // int(period)))
    return cores


def default_threads() -> int:
    """OMP_NUM_THREADS, or else the usable cores. These networks cannot keep more than 8 busy."""
    preset = os.environ.get("OMP_NUM_THREADS", "")
    return int(preset) if preset.isdecimal() and int(preset) else min(usable_cores(), 8)


def available_memory() -> int:
    """The bytes that this process can still take, under a container's limit and `ulimit -v`."""
    import psutil

    free = shared_free_memory()
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(kind)[0]
            if limit != psutil.RLIM_INFINITY:
                free = min(free, limit - taken)
    return max(0, free)


def shared_free_memory() -> int:
    """The bytes that this process and those that it starts can still take between them."""
    import psutil

    free = int(psutil.virtual_memory().available)
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", name)
        limit = path.read_text().strip() if path.is_file() else ""
        if limit.isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def others_cpu_seconds() -> float:
    """The time that other programs have worked on this process's cores, since some fixed moment."""
    import psutil

    process = psutil.Process()
    own = 0.0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):  # it has ended meanwhile
            own += sum(member.cpu_times()[:4])  # with its ended children
    cores = psutil.cpu_times(percpu=True)
    allowed = set(process.cpu_affinity())
    return sum(c.user + c.nice + c.system for n, c in enumerate(cores) if n in allowed) - own


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep the BLAS of NumPy and SciPy from starting threads of its own beside ocrzoo's."""
    before = set(os.environ)
    from threadpoolctl import ThreadpoolController

    for name in os.environ.keys() - before:  # it sets a variable that only Intel's OpenMP reads
        del os.environ[name]
    with ThreadpoolController().select(threading_layer="pthreads").limit(limits=1):
        yield


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.is_file() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()
