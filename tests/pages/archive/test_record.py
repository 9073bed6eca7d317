"""A result in a folder belongs to its input, and the folder knows what needs a look."""

import os
import shutil
import stat
import subprocess
import sys

import pytest
from PIL import ImageDraw

import ocrzoo
from ocrzoo.pages.reader import PageReader
from tests.helpers import ROOT, user_environment
from tests.pages.drawing import FIRST, SECOND, font, letter

ONE, TWO = "\n".join(FIRST) + "\n", "\n".join(SECOND) + "\n"
SAMPLE = ROOT / "tests/store/samples/v1/results"


def save(path, *texts):
    path.parent.mkdir(exist_ok=True)
    first, *others = map(letter, texts)
    first.save(path, **({"save_all": True, "append_images": others} if others else {}))
    os.utime(path, (1e9, 1e9))
    return path


def with_a_warning(path):
    page = letter(FIRST * 2).crop((0, 0, 700, 250))
    page.paste(255, (0, 205, 700, 250))
    ImageDraw.Draw(page).text((60, 210), "הנמל היה שקט כאשר הסירות", 0, font(26, "DejaVuSans"))
    path.parent.mkdir(exist_ok=True)
    page.save(path)


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("kind", ["text", "alto"])
@pytest.mark.parametrize("second", ["feb/scan.bmp", "jan/scan.bmp", "feb/scan.png"])
def test_another_file_of_the_same_name_size_and_time_is_not_taken_as_read(
    kind, second, out, cli, tmp_path
):
    words = "--out", out, "--format", kind
    assert cli("read", save(tmp_path / "jan/scan.bmp", FIRST).parent, *words)[0] == 0
    (result,) = [path for path in out.iterdir() if path.suffix in (".txt", ".xml")]
    before, other = result.read_text(), save(tmp_path / second, SECOND).parent
    save(other / "new.png", FIRST)
    status, _, err = cli("read", other, *words)
    assert (status, result.read_text()) == (1, before)
    assert f"{result} was made from another file" in err
    assert "--overwrite" in err
    assert cli("read", other, *words, "--overwrite")[0] == 0
    assert SECOND[0].split()[-1] in result.read_text()
    assert "2 of them as already read" in cli("read", other, *words)[2]


def test_a_copy_of_the_input_counts_as_read_and_a_correction_stays(out, cli, tmp_path):
    cli("read", save(tmp_path / "in/scan.png", FIRST), "--out", out)
    (out / "scan.txt").write_text("corrected")
    shutil.copytree(tmp_path / "in", tmp_path / "moved", copy_function=shutil.copyfile)
    status, _, err = cli("read", tmp_path / "moved", "--out", out)
    assert (status, "warning" in err, (out / "scan.txt").read_text()) == (0, False, "corrected")


@pytest.mark.parametrize(
    ("first", "second", "status"), [("1", "1-", 2), ("1-", "2", 2), ("1,2", "1-9", 0)]
)
def test_a_result_of_other_pages_is_not_taken_as_read(first, second, status, out, cli, tmp_path):
    path = save(tmp_path / "scan.tif", FIRST, SECOND)
    cli("read", path, "--out", out, "--pages", first)
    found, _, err = cli("read", path, "--out", out, "--pages", second)
    assert (found, "from other pages" in err) == (status, bool(status))


def test_overwriting_one_format_does_not_vouch_for_another(out, cli, tmp_path):
    path = save(tmp_path / "scan.png", FIRST)
    cli("read", path, "--out", out, "--format", "text,json")
    cli("read", save(path, SECOND), "--out", out, "--overwrite")
    assert (out / "scan.txt").read_text() == TWO
    assert "scan.json was made from another" in cli("read", path, "--out", out, "--json")[2]


@pytest.mark.parametrize("has_record", [True, False])
def test_the_surplus_pages_of_a_longer_input_go(has_record, out, cli, tmp_path):
    path, words = tmp_path / "scan.tif", ("--out", out, "--format", "alto", "--overwrite")
    cli("read", save(path, FIRST, SECOND, FIRST), *words)
    cli("read", path, *words, "--pages", 1)
    assert len(names(out)) == 6
    if not has_record:
        shutil.rmtree(out / ".ocrzoo")
    cli("read", save(path, SECOND, FIRST), *words)
    assert names(out) == [f"scan-000{n}.{end}" for n in (1, 2) for end in ("png", "xml")]


def test_a_folder_without_a_record_goes_on(out, cli, tmp_path):
    with_a_warning(tmp_path / "in/mixed.png")
    words = "read", tmp_path / "in", "--out", out, "--format", "text,json"
    cli(*words)
    shutil.rmtree(out / ".ocrzoo")
    os.utime(out / "mixed.txt", (0, 0))
    save(tmp_path / "in/new.png", FIRST)
    status, _, err = cli(*words)
    assert (status, "1 of them as already read; 1 page to check" in err) == (0, True)
    assert ("mixed.png is newer" in err, (out / "new.txt").read_text()) == (True, ONE)


def test_the_stored_sample_opens(out, cli, tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "sample")
    status, _, err = cli("read", tmp_path / "sample/in", "--out", tmp_path / "sample/out")
    assert (status, "1 of them as already read; 1 page to check" in err) == (0, True)
    save(tmp_path / "sample/in/mixed.png", FIRST)
    assert cli("read", tmp_path / "sample/in", "--out", tmp_path / "sample/out")[0] == 2


@pytest.mark.parametrize("kind", ["text", "pdf", "hocr"])
def test_the_report_and_the_count_cover_the_whole_folder(kind, out, cli, tmp_path):
    with_a_warning(tmp_path / "jan/mixed.png")
    words = "--out", out, "--format", kind, "--report", (report := tmp_path / "review.html")
    for folder in ("jan", "jan", save(tmp_path / "feb/plain.png", FIRST).parent):
        assert "1 page to check" in cli("read", tmp_path / folder, *words)[2]
        assert report.read_text().count("data:image/jpeg") == 1
    assert "1 page to check, of 2" in report.read_text()
    save(tmp_path / "jan/mixed.png", SECOND)  # its marks do not belong on this picture
    cli("read", tmp_path / "feb", *words)
    assert ("mixed.png" in report.read_text(), "image/jpeg" in report.read_text()) == (True, False)
    for path in out.glob("mixed.*"):
        path.unlink()
    assert "0 pages to check" in cli("read", tmp_path / "feb", *words)[2]


def test_the_report_names_the_inputs_as_they_were_given(out, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("jan", "feb"):
        with_a_warning(tmp_path / folder / f"{folder}.png")
        cli("read", folder, "--out", out, "--report", "review.html")
    report = (tmp_path / "review.html").read_text()
    assert all(f">{os.path.join(name, name)}.png, page 1" in report for name in ("jan", "feb"))
    assert (str(tmp_path) in report, report.count("data:image/jpeg")) == (False, 2)


@pytest.mark.parametrize("again", ["in", "in/a/mixed.png"], ids=["one format", "one file"])
def test_a_page_counts_once_after_only_some_results_are_overwritten(again, out, cli, tmp_path):
    (tmp_path / "in").mkdir()
    with_a_warning(path := tmp_path / "in/a/mixed.png")
    words = "--out", out, "--report", (report := tmp_path / "review.html")
    cli("read", tmp_path / "in", *words, "--format", "text,json")
    path.write_bytes(path.read_bytes() + b"\n")
    assert "1 page to check" in cli("read", tmp_path / again, *words, "--overwrite")[2]
    assert "1 page to check, of 1" in report.read_text()
    save(path, FIRST)
    cli("read", tmp_path / again, *words, "--overwrite")
    assert "0 pages to check, of 1" in report.read_text()


def test_nothing_is_more_open_than_its_input(out, cli, tmp_path):
    with_a_warning(path := tmp_path / "in/mixed.png")
    path.chmod(0o600)
    cli("read", path, "--out", out, "--format", "text,pdf,alto", "--report", out / "review.html")
    cli("read", path, "--out", out / "all.json")
    modes = [stat.S_IMODE(one.stat().st_mode) for one in out.rglob("*") if one.is_file()]
    assert modes == [0o600] * 7


@pytest.mark.parametrize("result", ["out", "out/all.txt"])
@pytest.mark.parametrize("name", ["scan.tif", "scan.pdf"])
@pytest.mark.parametrize("grows", [False, True])
def test_an_input_that_changes_while_it_is_read_gets_no_result(
    grows, name, result, out, cli, tmp_path, monkeypatch
):
    path, read = save(tmp_path / name, FIRST, FIRST), PageReader.read_source

    def read_and_change(self, source, threads=1):
        page = read(self, source, threads)
        if grows:
            path.write_bytes(path.read_bytes() + b"\n")
        else:
            save(tmp_path / f"new-{name}", SECOND, SECOND).replace(path)
        return page

    monkeypatch.setattr(PageReader, "read_source", read_and_change)
    status, _, err = cli("read", path, "--out", tmp_path / result, "--threads", 1)
    assert (status > 0, "has changed" in err, os.listdir(out)) == (True, True, [])


@pytest.mark.parametrize("result", ["out", "out/all.pdf"])
def test_a_full_disk_gives_one_line_and_the_counts(result, out, tmp_path):
    limit = "import resource as r, signal as s; s.signal(s.SIGXFSZ, s.SIG_IGN); "
    limit += "r.setrlimit(r.RLIMIT_FSIZE, (9000, 9000)); from ocrzoo.cli import main; exit(main())"
    words = "read", save(tmp_path / "scan.tif", FIRST, SECOND), "--format", "pdf", "--out"
    command = [sys.executable, "-B", "-c", limit, *words, tmp_path / result]
    done = subprocess.run(command, env=user_environment(), capture_output=True, text=True)
    error, counts = done.stderr.splitlines()
    assert (done.returncode in (1, 2), os.listdir(out)) == (True, [])
    assert ("cannot write" in error, "1 file and 0 pages failed" in counts) == (True, True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_page_of_one_file_is_not_taken_for_the_result_of_another(order, out, cli, tmp_path):
    files = save(tmp_path / "a/d.tif", FIRST, FIRST), save(tmp_path / "b/d-0002.png", SECOND)
    results = [cli("read", path, "--out", out, "--format", "alto") for path in files[::order]]
    assert [status for status, *_ in results] == [0, 2]
    assert "d-0002.xml was made from another file" in results[1][2]


def test_overwriting_names_the_results_that_are_still_of_the_earlier_file(out, cli, tmp_path):
    cli("read", save(tmp_path / "in/d.png", FIRST), "--out", out, "--format", "text,json")
    err = cli("read", save(tmp_path / "in/d.png", SECOND), "--out", out, "--overwrite")[2]
    assert f"or delete them: {out / 'd.json'}" in err


def test_redo_does_not_take_an_earlier_result_as_done(out, cli, tmp_path):
    words = "read", save(tmp_path / "in/d.pdf", FIRST), "--out", out
    assert cli(*words)[0] == 0
    status, _, err = cli(*words, "--redo")
    assert (status, "was made without --redo" in err) == (2, True)
    assert [cli(*words, *flags)[0] for flags in (["--redo", "--overwrite"], ["--redo"])] == [0, 0]


def test_results_of_unknown_origin_are_counted_and_an_empty_one_is_made_again(out, cli, tmp_path):
    path = save(tmp_path / "in/d.png", FIRST)
    (out / "d.txt").write_text("of some other file")
    (out / "d.json").touch()
    status, _, err = cli("read", path, "--out", out, "--format", "text,json")
    assert (status, "has no record of 1 result that stayed" in err) == (0, True)
    assert FIRST[0] in (out / "d.json").read_text()


def test_python_reads_an_archive_as_the_command_does(reader, tmp_path):
    save(tmp_path / "in/a.tif", FIRST, SECOND)
    with_a_warning(tmp_path / "in/b.png")
    (tmp_path / "in/c.png").write_text("no image")
    seen, options = [], {"reader": reader, "format": ["text", "json"]}
    done = ocrzoo.read_archive(tmp_path / "in", tmp_path / "out", on_page=seen.append, **options)
    assert (done.pages, len(seen), done.files, done.failed_files) == (3, 3, 2, 1)
    assert (done.to_check, "c.png" in done.errors[0]) == ([(str(tmp_path / "in/b.png"), 1)], True)
    assert names(tmp_path / "out") == ["a.json", "a.txt", "b.json", "b.txt"]
    assert ocrzoo.read_archive([tmp_path / "in"], tmp_path / "out", **options).already_read == 2
    ocrzoo.read_archive(tmp_path / "in/a.tif", tmp_path / "a.txt", pages=[2], reader=reader)
    assert (tmp_path / "a.txt").read_text() == TWO
