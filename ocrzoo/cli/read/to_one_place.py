"""Reading all pages into one file, or to standard output."""

from pathlib import Path

from ocrzoo.cli.output import print_message
from ocrzoo.cli.read.reporting import Run
from ocrzoo.errors import StoreError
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
        claim(targets.values(), run.inputs, args.overwrite, made_from=run.files) as claimed,
        Results(claimed, targets, run.pdf_options) as results,
    ):
        sources = results.prepare(found, run.fail_file)
        with run.progress(len(sources), "page") as bar:
            for source, result in zip(sources, run.reader.read_sources(sources), strict=True):
                bar.update()
                run.take(source, result, results.add, printed_as)
        try:
            drafts = results.finish()
            for source in {one.path: one for one in sources if targets}.values():
                if source.has_changed:
                    raise StoreError(f"{args.out} is not written, as {source.path} has changed")
            for target, draft in drafts.items():
                claimed.put(target, draft)
        except StoreError as error:
            run.fail_result(error)
            return
        if not drafts and args.out and run.failed_pages:
            print_message(f"No page was read, so {args.out} was not written.")
