"""Two hosts, as network namespaces joined by a veth pair (6 minutes; needs root and iproute2)."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
from common import main, ocrzoo, peak_mb, pick, train

HOSTS = ("ocrzoo0", "ocrzoo1")
ADDRESSES = ("192.0.2.1", "192.0.2.2")  # reserved for examples; they exist in the namespaces alone
RUN = ("ranks", "steps")
TABLES = "--model mf --factor-size 128 --batch-size 8192 --epoch-size 1000000 --set items=65135"
BARE = "--set val_size=8 --set test_size=8 --set glyphs=300"
LINK_BYTES, ROUND_TRIP = 10e9 / 8, 2e-4  # the network of the estimate: 10 Gbit/s, 0.2 ms


def ip(words):
    return subprocess.run(["ip", *words.split()], check=True, capture_output=True).stdout


@contextmanager
def two_hosts():
    try:
        for host in HOSTS:
            ip(f"netns add {host}")
        ip(f"link add cable netns {HOSTS[0]} type veth peer name cable netns {HOSTS[1]}")
        for host, address in zip(HOSTS, ADDRESSES, strict=True):
            ip(f"-n {host} address add {address}/24 dev cable")
            ip(f"-n {host} link set cable up")
            ip(f"-n {host} link set lo up")
        yield
    finally:
        for host in HOSTS:
            with suppress(subprocess.CalledProcessError):
                ip(f"netns delete {host}")


def sent_bytes():
    """All that both hosts have sent, to each other and to themselves."""
    links = [link for host in HOSTS for link in json.loads(ip(f"-n {host} -j -s link"))]
    return sum(link["stats64"]["tx"]["bytes"] for link in links)


def start(out, flags):
    nodes = []
    for rank, host in enumerate(HOSTS):
        layout = f"--workers 1 --servers 1 --nodes 2 --node-rank {rank}"
        command = f"ip netns exec {host} {sys.executable} -m ocrzoo launch"
        command += f" {layout} --scheduler {ADDRESSES[0]}:9091"
        command += f" -- {flags} --threads 1 --overwrite --out {out} --json"
        with (out.parent / f"{host}.log").open("w") as log:
            nodes.append(psutil.Popen(command.split(), stdout=subprocess.DEVNULL, stderr=log))
    return nodes


def launched(out, flags):
    """The report, and the peak memory of each process in MB."""
    nodes, memory = start(out, flags), {}
    while any(node.poll() is None for node in nodes):
        for rank, node in enumerate(nodes):
            with suppress(psutil.Error, OSError, KeyError):
                for child in node.children():
                    name = f"{child.environ()['DMLC_ROLE']} on node {rank}"
                    memory[name] = max(memory.get(name, 0), peak_mb(child.pid))
        time.sleep(0.3)
    if any(node.returncode for node in nodes):
        sys.exit("".join(path.read_text()[-1000:] for path in out.parent.glob("*.log")))
    return json.loads((out / "report.json").read_text()), memory


def accuracy(scratch, data):
    def rmse():
        return ocrzoo("evaluate", scratch / "m", "--data", data / "test.csv").out["rmse"]

    ratings = f"--model mf --data {data / 'train.csv'}"
    results = {"mf, one process": {**pick(train(scratch / "m", ratings).out, *RUN), "rmse": rmse()}}
    with two_hosts():
        for store in ("dist_sync", "dist_async"):
            report, _ = launched(scratch / "m", f"{ratings} --kvstore {store}")
            results[f"mf, {store}"] = {**pick(report, *RUN), "rmse": rmse()}
        for backend in ("mxnet", "torch"):
            report, _ = launched(scratch / "m", f"--model lstm_ctc --backend {backend}")
            scores = pick(report["metrics"], "accuracy")
            results[f"lstm_ctc, dist_sync, {backend}"] = {**pick(report, *RUN), **scores}
    return results


def cost(scratch, data):
    """Bytes for one worker's step, as the difference between two runs; memory; and an estimate."""
    jobs = {
        "lstm_ctc": f"--model lstm_ctc {BARE}",
        "captcha_cnn": f"--model captcha_cnn {BARE}",
        "mf": f"{TABLES} --set users=71569 --set val_size=1000",
        "mf, 10x users": f"{TABLES} --set users=715690 --set val_size=1000",
    }
    results = {}
    with two_hosts():
        for name, flags in jobs.items():
            totals = []
            for steps in (10, 60):
                before = sent_bytes()
                report, memory = launched(
                    scratch / "m", f"{flags} --steps {steps} --val-every 1000"
                )
                totals.append(sent_bytes() - before)
            own = report["settings"]["batch_size"] // 2
            alone = train(scratch / "m", f"{flags} --batch-size {own} --steps 100 --val-every 1000")
            moved, compute = (totals[1] - totals[0]) / 50 / 2, own / alone.out["samples_per_second"]
            results[name] = {
                "batch_of_a_worker": own,
                "bytes_of_a_worker_step": moved,
                "compute_seconds": compute,
                "peak_mb": memory,
                "estimated_speed_up": estimate(moved, compute, name.startswith("mf")),
            }
    return results


def estimate(moved, compute, spread):
    """Over one machine, when each keeps its batch and has a server. Nothing overlaps.

    A table is spread over all servers. A small network's gradient is one array on one server,
    whose link then carries it for every worker.
    """

    def speed_up(machines):
        load = moved * (1 if spread else machines)
        return machines * compute / (compute + load / LINK_BYTES + 3 * ROUND_TRIP)

    return {machines: speed_up(machines) for machines in (2, 8, 32)}


if __name__ == "__main__":
    parts = [accuracy, cost]
    main("distributed", __doc__, parts, "a folder with MovieLens's train.csv and test.csv")
