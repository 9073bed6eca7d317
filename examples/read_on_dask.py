"""Read a folder on a Dask cluster, into a Markdown file for each input. Needs dask[distributed].

python read_on_dask.py IN OUT [SCHEDULER]

Without a scheduler's address, it starts a cluster on this machine. The workers need ocrzoo or
ocrzoo-runtime, and are sent each file's bytes, so they need no shared disk.
"""

import sys
from pathlib import Path

from dask.distributed import Client, as_completed

import ocrzoo


def read(reader, content):
    return "\n---\n\n".join(page.markdown for page in reader.read(content))


def main(inputs, out, scheduler=None):
    reader = ocrzoo.PageReader(threads=1)  # each worker loads the models once
    paths = (path for path in sorted(Path(inputs).rglob("*")) if path.is_file())
    targets = {}
    options = {} if scheduler else {"threads_per_worker": 1, "dashboard_address": None}
    with Client(scheduler, **options) as client:
        running = as_completed()

        def submit_next():
            for path in paths:
                target = Path(out, f"{path.relative_to(inputs)}.md")
                if not target.exists():
                    future = client.submit(read, reader, path.read_bytes(), pure=False)
                    targets[future] = path, target
                    return running.add(future)

        for _ in range(2 * max(1, sum(client.nthreads().values()))):  # few files are in memory
            submit_next()
        for future in running:
            path, target = targets.pop(future)
            submit_next()
            if future.exception():
                print(f"{path}: {future.exception()}", file=sys.stderr)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_suffix(".part")
                draft.write_text(future.result(), encoding="utf-8")
                draft.replace(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
