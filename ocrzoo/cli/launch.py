"""ocrzoo launch"""

from __future__ import annotations

import argparse

from ocrzoo.cli import parse, train
from ocrzoo.cli.common import at_least
from ocrzoo.machine import usable_cores
from ocrzoo.training.launch import Layout, launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --workers N [options] -- TRAIN-FLAGS"
    add, positive = parser.add_argument, at_least(1)
    add("--workers", type=positive, required=True, metavar="N", help="on each node")
    add("--servers", type=positive, default=1, metavar="N", help="on each node (default: 1)")
    add("--nodes", type=positive, default=1, metavar="N", help="hosts; run this once on each")
    add("--node-rank", type=at_least(0), default=0, metavar="R", help="which this is, from 0")
    add("--scheduler", metavar="HOST:PORT", help="an address of node 0 (default: loopback)")
    add("--address", metavar="IP", help="this node's (default: the one that faces node 0)")
    add("flags", nargs="*", metavar="TRAIN-FLAGS", help="those of ocrzoo train")


def run(args: argparse.Namespace) -> int:
    # Bad flags get their one line here, not one from every process.
    settings = train.settings_of(parse("train", args.flags))
    flags = [*args.flags, *(["--json"] if args.json else [])]
    if not settings.distributed:
        flags += ["--set", "kvstore=dist_sync"]
    # A resumed run's threads were those of another layout.
    given = settings.threads if "--threads" in args.flags or not settings.resume else None
    threads = given or min(8, max(1, usable_cores() // args.workers))
    layout = Layout.of(
        args.workers, args.servers, args.nodes, args.node_rank, args.scheduler, args.address
    )
    return launch(layout, [*flags, "--set", f"threads={threads}"], threads)
