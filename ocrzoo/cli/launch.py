"""ocrzoo launch"""

from dataclasses import dataclass

from ocrzoo.cli import train
from ocrzoo.cli.parsing import CommandFlags, parse
from ocrzoo.options import option
from ocrzoo.system.machine import usable_cores
from ocrzoo.training.distributed.launch import NodePlan, launch


@dataclass(frozen=True)
class Flags(CommandFlags):
    usage = "%(prog)s --workers N [options] -- TRAIN-FLAGS"

    workers: int = option("number of training processes on each machine", least=1, required=True)
    servers: int = option("number of parameter servers on each machine", 1, least=1)
    nodes: int = option("number of machines; run this command once on each", 1, least=1)
    node_rank: int = option("this machine's number, from 0", 0, least=0)
    scheduler: str | None = option(
        "where machine 0 listens (default: loopback)", metavar="HOST:PORT"
    )
    address: str | None = option(
        "this machine's address; by default that facing machine 0", metavar="IP"
    )
    flags: tuple[str, ...] = option(
        "the flags of ocrzoo train", (), positional=True, metavar="TRAIN-FLAGS"
    )


def run(args: Flags) -> int:
    # Bad flags get their one line here, not one from every process.
    request = train.request_of(parse("train", train.Flags, args.flags))
    flags = [*args.flags, *(["--json"] if args.json else [])]
    if not request.distributed:
        flags += ["--set", "kvstore=dist_sync"]
    # A resumed run's threads were those of another layout.
    given = request.threads if "--threads" in args.flags or not request.resume else None
    threads = given or min(8, max(1, usable_cores() // args.workers))
    plan = NodePlan.of(
        args.workers, args.servers, args.nodes, args.node_rank, args.scheduler, args.address
    )
    return launch(plan, [*flags, "--set", f"threads={threads}"], threads)
