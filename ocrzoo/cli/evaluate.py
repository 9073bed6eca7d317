"""ocrzoo evaluate"""

from __future__ import annotations

import argparse

from ocrzoo.cli import common
from ocrzoo.cli.output import print_lines
from ocrzoo.cli.summary import metric_lines

_TEXT = ("count", "seed", "font", "skip_bad", "name_labels", "report", *common.DECODING)
_RATINGS = ("liked", *common.TABLE, *common.RANKING)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_arguments(parser)
    parser.add_argument(
        "--data", metavar="PATH", help="labelled data (default: the run's own kind)"
    )
    parser.add_argument("--skip-bad", action="store_true", help="leave out faulty samples")
    parser.add_argument("--name-labels", action="store_true", help="labels are the file names")
    parser.add_argument("--report", metavar="FILE.html", help="write a page with the worst images")
    group = parser.add_argument_group("generated data, without --data (--length sets their length)")
    group.add_argument("--count", type=common.at_least(1), metavar="N", help="default: 2000")
    group.add_argument("--seed", type=common.at_least(0), metavar="N", help="default: 0")
    group.add_argument("--font", metavar="FILE", action="append", help="default: the model's")
    common.add_decoding_arguments(parser)
    common.add_table_arguments(parser)
    common.add_ranking_arguments(parser).add_argument(
        "--liked",
        type=float,
        metavar="R",
        help="the least rating that is a hit (default: the mean)",
    )


def run(args: argparse.Namespace) -> int:
    own, other = (_TEXT, _RATINGS) if common.family(args) == "text" else (_RATINGS, _TEXT)
    common.refuse(args, other)
    metrics = common.load_model(args).evaluate(args.data, **common.options(args, own))
    if args.json:
        common.print_json(metrics, indent=1)
    else:
        print_lines(metric_lines(metrics, details=True))
    return 0
