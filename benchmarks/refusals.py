"""How soon input past a limit is refused, with 4 GB of address space (2 minutes)."""

import gzip
import json
import resource
import shutil
import subprocess
import sys
import time

from common import main, ocrzoo

from ocrzoo.store.zoo import HOME

CASES = {
    "a word of 50 KB": "predict lstm_ctc_digits images --words words.txt",
    "a label of 100 MB": "train --model lstm_ctc --data labelled",
    "a list with a label of 100 MB": "train --model lstm_ctc --data list.tsv",
    "a row of 40 MB": "train --model mf --data row.csv",
    "a gzip of a billion rows": "train --model mf --data rows.csv.gz",
    "a batch of four million captchas": "train --model lstm_ctc --batch-size 4000000",
    "500 workers": "launch --workers 500 -- --model mf",
    "nine levels of aliases": "train --config aliases.yaml",
    "a recipe nested 3,000 deep": "train --config nested.yaml",
    "too many epochs": "train --model mf --epochs 1e308",
    "ten million layers": "predict damaged images",
}


def write_inputs(home):
    ocrzoo("generate", "--out", home / "images", "--count", 8)
    image = next((home / "images").iterdir())
    (home / "labelled").mkdir()
    shutil.copy(image, home / "labelled/a.png")
    shutil.copytree(HOME / "lstm_ctc_digits", home / "damaged")
    described = json.loads((home / "damaged/model.json").read_text())
    described["arguments"]["layers"] = 10**7
    aliases = (f"k{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
    texts = {
        "words.txt": "123\n" + "4" * 50_000,
        "labelled/a.txt": "4" * 10**8,
        "list.tsv": f"{image}\t" + "4" * 10**8,
        "row.csv": "1,2,3\n" * 100 + "1," + "4" * 40_000_000 + ",5\n",
        "aliases.yaml": "model: mf\nk0: &a0 [x]\n" + "".join(aliases),
        "nested.yaml": "gpus: " + "[" * 3000 + "]" * 3000,
        "damaged/model.json": json.dumps(described),
    }
    for name, text in texts.items():
        (home / name).write_text(text)
    (home / "rows.csv.gz").write_bytes(gzip.compress(b"1,2,3\n" * 10**6) * 1000)


def seconds(scratch):
    write_inputs(scratch)
    found = {}
    for name, words in CASES.items():
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "ocrzoo", *words.split()],
            cwd=scratch,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2),
        )
        found[name] = time.perf_counter() - started
        print(done.stderr, end="")
        if done.returncode != 2 or "Traceback" in done.stderr or "out of memory" in done.stderr:
            sys.exit(f"{name} was not refused")
    return found


if __name__ == "__main__":
    main("refusals", __doc__, [seconds])
