"""ocrzoo doctor"""

from ocrzoo.bench.doctor import examine
from ocrzoo.cli.output import print_json
from ocrzoo.cli.parsing import CommandFlags

Flags = CommandFlags


def run(args: Flags) -> int:
    report = examine()
    if args.json:
        print_json(report, indent=1)
    else:
        facts = {
            "installed as": " and ".join(report["distributions"]),
            **report["environment"],
            **report["extras"],
            "torch": report["torch"].get("version"),
            "mxnet features": " ".join(report["mxnet"].get("features", [])),
            "cpu features": " ".join(report["cpu_features"]),
            "host cores": report["host_cores"],
            "nvidia-smi": ", ".join(card["name"] for card in report["nvidia_gpus"]),
            "nvidia driver": report["nvidia_driver"],
            "shared memory, MB": report["shared_memory_mb"],
        }
        for name, value in facts.items():
            print(f"{name:27}{'-' if value in (None, '') else value}")
        for one in report["problems"]:
            print(f"\n{one['level']}: {one['problem']}\n  remedy: {one['remedy']}")
    return int(any(one["level"] == "error" for one in report["problems"]))
