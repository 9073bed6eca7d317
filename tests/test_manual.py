"""The README and the manual are what ocrzoo promises, so their examples run as tests."""

import importlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from captcha.image import DEFAULT_FONTS

from ocrzoo import limits
from ocrzoo.cli import COMMANDS
from ocrzoo.cli.parsing import make_parser, parse
from tests.helpers import ROOT
from tests.pages.drawing import letter

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FEW_IMAGES = ["--set", "val_size=4", "--set", "test_size=4"]
# The commands of these pages need a cluster, an unfinished run or minutes. They are only parsed.
NOT_RUN = ("distributed.md", "measuring.md", "training.md")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    """The words after `ocrzoo` of each example. `python train.py` is `ocrzoo train`."""
    text = "".join(blocks(page, "sh")).replace("\\\n", " ").replace("$RANK", "0")
    text = re.sub(r"python (train|evaluate)\.py", r"ocrzoo \1", text)
    lines = re.findall(r"^(?:git bisect run )?ocrzoo (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def write_table(name, header, rows):
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in (header, *rows)))


@pytest.fixture
def users_files(tmp_path, monkeypatch, cli):
    """A working folder with all the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    cli("generate", "--out", "captchas", "--count", 64, "--length", 4)
    for name in ("my_images", "my_lines", "my_test", "labelled", "few", "runs/demo/captchas"):
        shutil.copytree("captchas", name)
    for seed, name in enumerate(("many", "others"), 1):
        cli("generate", "--out", name, "--count", 4, "--seed", seed)
    shutil.copy(min(tmp_path.glob("captchas/*")), "image.png")
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(ROOT / "LICENSE", "my_text.txt")
    for name in ("scans", "my_fonts"):
        Path(name).mkdir()
    shutil.copy(DEFAULT_FONTS[0], "my_fonts")
    Path("in").mkdir()
    for name in ("scan.pdf", "report.pdf", "page.png", "scans/letter.png", "in/letter.png"):
        letter().save(name)
    items = (1, 2, 3, 5, 8, 260, 318, 356)
    pairs = [(user, item) for user in range(50) for item in items]
    write_table(
        "ratings.csv",
        ("user", "item", "rating"),
        [(u, i, 1 + u * i % 5) for u, i in pairs if (u + i) % 4],
    )
    write_table("pairs.csv", ("user", "item"), pairs[::3])
    goods = ("tent", "stove", "lantern", "compass", "flour", "yeast", "butter", "sugar")
    clicks = [(user, good) for user in range(50) for good in goods]
    for start, name in enumerate(("clicks", "later", "new")):
        write_table(f"{name}.csv", ("user", "item"), clicks[start::3])
    write_table("titles.csv", ("item", "title"), [(good, good.title()) for good in goods])
    for name, listed in ("catalogue", (*goods, "hammock")), ("arrivals", ("kettle",)):
        rows = [(good, f"A {good} for camping", len(good)) for good in listed]
        write_table(f"{name}.csv", ("item", "title", "price"), rows)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_examples_run(page, users_files):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})  # they hold assertions


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_the_commands_run(page, request, cli):
    if page.name not in NOT_RUN:
        request.getfixturevalue("users_files")
    if page.name == "guide.md":
        subprocess.run([sys.executable, "examples/draw_cars.py", "cars"], check=True, timeout=120)
    for name, *words in commands(page):
        parse(name, importlib.import_module(f"ocrzoo.cli.{name}").Flags, words)
        if page.name in NOT_RUN or name == "bench":
            continue
        if "test/" in words:
            shutil.copytree("alto", "test")
        if "MODEL" in words:
            words = [{"MODEL": "lstm_ctc_digits", "DIR": str(len(words))}.get(w, w) for w in words]
        if name == "train":
            generates = not {"--data", "--update"} & {*words}
            words += ["--steps", "2", "--val-every", "2", *FEW_IMAGES * generates]
            words += ["--set", "glyphs=60"] * (generates and "lines" not in words)
        if name == "evaluate" and "--data" not in words:
            words += ["--count", "4"]
        status, _, errors = cli(name, *words)
        assert status == 0, (name, words, errors)


def test_every_flag_that_the_manual_names_exists():
    known = {"--json", "--help", "--only", "--no-deps", "--no-cache-dir"}  # and those of pip
    known.add("--ignore-scripts")  # of npm
    for name in COMMANDS:
        parser = make_parser(name, importlib.import_module(f"ocrzoo.cli.{name}").Flags, None)
        known.update(parser._option_string_actions)
    named = {
        flag for page in PAGES for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", page.read_text())
    }
    assert sorted(named - known) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_manual_states_every_limit():
    rows = re.findall(r"\| ([\d,]+) \| `(\w+)` \|", (ROOT / "docs/limits.md").read_text())
    stated = {name: int(value.replace(",", "")) for value, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
