"""Reading all pages into one file, or to standard output."""

from pathlib import Path

from ocrzoo.cli.output import print_message
from ocrzoo.cli.read.reporting import Run
from ocrzoo.io.results import claim
from ocrzoo.pages.input.sources import find_pages
from ocrzoo.pages.output.results import Results


def read_to_one_place(run: Run, kinds: list[str]) -> None:
    args, (kind,) = run.args, kinds
    found = find_pages(run.files, args.pages, run.fail_file, run.skip)
    if not found:
        return
    targets = {kind: Path(args.out)} if args.out else {}
    printed_as = kind if not args.out else "json" if args.json and kind != "json" else None
    with (
        claim(targets.values(), run.inputs, args.overwrite) as claimed,
        Results(claimed, targets, run.pdf_options) as results,
    ):
        sources = results.prepare(found, run.fail_file)
        with run.progress(len(sources), "page") as bar:
            for source, result in zip(sources, run.reader.read_sources(sources), strict=True):
                bar.update()
                run.take(source, result, results.add, printed_as)
        if not results.finish() and args.out and run.failed_pages:
            print_message(f"No page was read, so {args.out} was not written.")
