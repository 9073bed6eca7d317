"""ocrzoo launch"""

import argparse
from functools import partial

from ocrzoo.cli import train
from ocrzoo.cli.parsing import parse
from ocrzoo.registry.flags import at_least
from ocrzoo.system.machine import usable_cores
from ocrzoo.training.distributed.launch import NodePlan, launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --workers N [options] -- TRAIN-FLAGS"
    add, count = parser.add_argument, partial(parser.add_argument, type=at_least(1), metavar="N")
    count("--workers", required=True, help="number of training processes on each machine")
    count("--servers", default=1, help="number of parameter servers on each machine (default: 1)")
    count("--nodes", default=1, help="number of machines; run this command once on each")
    count("--node-rank", type=at_least(0), default=0, help="this machine's number, from 0")
    add("--scheduler", metavar="HOST:PORT", help="where machine 0 listens (default: loopback)")
    add("--address", metavar="IP", help="this machine's address; by default that facing machine 0")
    add("flags", nargs="*", metavar="TRAIN-FLAGS", help="the flags of ocrzoo train")


def run(args: argparse.Namespace) -> int:
    # Bad flags get their one line here, not one from every process.
    request = train.request_of(parse("train", train.add_arguments, args.flags))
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
