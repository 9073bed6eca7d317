"""Labels as other tools, spreadsheets and Windows leave them."""

import csv
import hashlib
import io
import json
import os
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.text.data.delimited_list import table_entries
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.data.names import likely_labels

LABELS = {
    "a.png": "0042",
    "b.png": "NA",
    "c.png": "a,b",
    "d.png": 'say "hi',
    "e.png": "é ;x",
    "f.png": "",
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def found(path, **options):
    listing = find_labels(path, **options)
    assert listing.faults == []
    return {os.path.basename(name): label for name, label in listing.labels.items()}


def plain(separator, prefix="", header=""):
    return header + "".join(f"{prefix}{name}{separator}{label}\n" for name, label in LABELS.items())


def sheet(rows, **dialect):
    csv.writer(content := io.StringIO(), **dialect).writerows(rows)
    return content.getvalue()


ROWS = [("filename", "words"), *LABELS.items()]
LISTS = {
    "paddle": ("train.txt", plain("\t", "images/")),
    "windows": ("rec_gt.txt", "\ufeff" + plain("\t", "images\\").replace("\n", "\r\n\r\n")),
    "another machine": ("gt.txt", plain("\t", "C:\\data\\Images\\")),
    "decomposed": ("labels.tsv", plain("\t").replace("é", "e\u0301")),
    "no-break spaces": ("labels.tsv", plain("\t").replace(" ", "\xa0")),
    "easyocr": ("labels.csv", plain(",", header="filename,words\n")),
    "excel": ("labels.csv", "\ufeff" + sheet(ROWS)),
    "no header": ("labels.csv", sheet(ROWS[1:])),
    "semicolons": ("Labels.CSV", sheet([("FileName", "Words"), *ROWS[1:]], delimiter=";")),
    "all quoted": ("labels.csv", sheet(ROWS, quoting=csv.QUOTE_ALL)),
    "unicode text": ("labels.txt", sheet(ROWS, delimiter="\t").encode("utf-16")),
    "big-endian": ("labels.txt", ("\ufeff" + plain("\t")).encode("utf-16-be")),
    "two lists joined": ("labels.csv", sheet([*ROWS[:3], ROWS[0], *ROWS[3:]])),
    "title": (
        "labels.csv",
        sheet([("My labels", "", ""), ("", "", ""), *((*row, "") for row in ROWS)]),
    ),
    "pandas": ("labels.csv", sheet([("", "text", "file"), *((7, b, a) for a, b in ROWS[1:])])),
    "doctr": ("labels.json", "\ufeff" + json.dumps(LABELS)),
}


@pytest.mark.parametrize("form", LISTS)
def test_every_kind_of_list_gives_the_same_labels(form, tmp_path):
    name, content = LISTS[form]
    write(
        tmp_path,
        {name: content, "README.txt": "Scans of 2020.", **{f"images/{n}": b"" for n in LABELS}},
    )
    assert found(tmp_path) == found(tmp_path / name) == LABELS


labels = st.lists(st.text('ab ,;"', max_size=6).map(str.strip), min_size=1, max_size=5)


@given(labels, st.sampled_from(",;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, texts, separator, quoting):
    rows = [("filename", "words"), *((f"{n}.png", text) for n, text in enumerate(texts))]
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    path.write_bytes(sheet(rows, delimiter=separator, quoting=quoting).encode())
    assert [entry.label for entry in table_entries(path)] == texts


def test_a_list_separated_by_spaces(tmp_path):
    write(tmp_path, {"gt.txt": "a.png  two words\nb.png x,y\n", "a.png": b"", "b.png": b""})
    assert found(tmp_path) == {"a.png": "two words", "b.png": "x,y"}


def test_quotes_in_a_tab_separated_list_are_part_of_the_label(tmp_path):
    write(tmp_path, {"gt.txt": 'a.png\t"Stop"\nb.png\tgo\n', "a.png": b"", "b.png": b""})
    assert found(tmp_path) == {"a.png": '"Stop"', "b.png": "go"}


def test_labels_in_file_names(tmp_path):
    names = ["2b827.png", "sub/0042_5f3a.JPG", "x7 (1).png", "y8 - Copy.webp", "e\u0301.bmp"]
    clutter = [".hidden.png", "._2b827.png", "__MACOSX/q.png", "Thumbs.db", "notes.txt", "a.pdf"]
    write(tmp_path, dict.fromkeys(names + clutter, b""))
    assert sorted(found(tmp_path).values()) == ["0042", "2b827", "x7", "y8", "é"]


def test_labels_beside_their_images(tmp_path):
    images = dict.fromkeys(["a.png", "b.bin.png", "b.nrm.png", "c.TIF", "A.png"], b"")
    texts = {
        "a.txt": "\ufeffone\r\n",
        "b.gt.txt": "two\n",
        "b.txt": "tvvo",
        "c.TXT": " 007 ",
        "A.txt": "x",
    }
    write(tmp_path, {**images, **texts, "README.txt": "Scans."})
    assert found(tmp_path) == {"a.png": "one", "b.bin.png": "two", "c.TIF": "007", "A.png": "x"}


@pytest.mark.parametrize(
    ("files", "faults"),
    [
        ({"a.txt": "x", "c.txt": "y"}, ["b.png: no label", "c.txt: its image is missing"]),
        ({"a.txt": "x\ny", "b.txt": b"\xe9"}, ["a.png: the label has several lines", "not UTF-8"]),
        (
            {"gt.txt": "a.png\tx\nb.png\nc.png\tz"},
            ["line 2: expected an image", "c.png is missing"],
        ),
        ({"labels.csv": 'a.png,"x\ny"\nb.png,"1,2"'}, ["a.png: the label has several lines"]),
        ({"gt.txt": "a.png\tx\na.png\ty\nb.png\tz"}, ["a.png: listed twice"]),
        ({"gt.txt": "c.pgn\tx\na.png\ty\nb.png\tz"}, ["line 1: the image c.pgn is missing"]),
        (
            {"labels.csv": "a.png,x\nb.png,y\nTotal,2"},
            ["line 3: expected an image and one label, not a row of totals"],
        ),
        ({"a.txt": "\x1b[32mx", "b.txt": "y"}, ["the control character '\\x1b'"]),
        ({"a.txt": "x" * 3000, "b.txt": "y"}, ["over the limit of 2,048"]),
        ({"gt.txt": "val/a.png\tx\nb.png\tz"}, ["val/a.png is missing"]),
        ({"labels.json": '{"a.png": null, "b.png": 12}'}, ["expected an image and one label"]),
    ],
)
def test_faults_are_listed_by_name(files, faults, tmp_path):
    listing = find_labels(write(tmp_path, {"a.png": b"", "b.png": b"", **files}))
    found = [*listing.unlabelled.values(), *listing.faults]
    assert len(found) == len(faults)
    assert all(part in fault for part, fault in zip(faults, found, strict=True))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({f"img_{n}.png": b"" for n in range(6)}, "has no labels"),
        ({f"scan{n:03}.png": b"" for n in range(6)}, "has no labels"),
        (
            {"a.png": b"", "train.txt": "a.png\tx\nb.png\ty", "val.txt": "c.png\tx\nd.png\ty"},
            "several",
        ),
        ({"a.png": b"", "labels.csv": "a.png,x,0.9\n"}, "2 columns that could be the label"),
        ({"a.png": b"", "labels.csv": b"a.png,x\nb.png,\xe9"}, "line 2: not UTF-8"),
        ({"a.png": b"", "labels.json": "[1]"}, "expected one object"),
        ({"a.png": b"", "labels.xlsx": b"PK"}, "save it as CSV"),
        ({"notes.doc": b""}, "holds no images"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(files, message, tmp_path):
    with pytest.raises(DataError, match=message):
        find_labels(write(tmp_path, files))


def test_serial_names_can_be_declared_labels(tmp_path):
    write(tmp_path, {f"{n}.png": b"" for n in range(6)})
    assert sorted(found(tmp_path, name_labels=True).values()) == list("012345")


WORDS = [
    "harbour",
    "Lube",
    "spencerian",
    "CRUDENESS",
    "toile",
    "ideas",
    "Marble",
    "outage",
    "vision",
    "canoe",
]


def images(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (120, 32), 255).save(folder / name)
    return folder


@pytest.mark.parametrize("listed", [False, True])
def test_mjsynth_gives_its_words(listed, tmp_path):
    names = [f"7/2/{100 + 37 * n}_{word}_{5000 + 811 * n}.jpg" for n, word in enumerate(WORDS)]
    images(tmp_path, names)
    if listed:
        lines = (f"./{name} {name[:-4].rpartition('_')[2]}\n" for name in names)
        (tmp_path / "annotation.txt").write_text("".join(lines))
    assert sorted(found(tmp_path).values()) == sorted(WORDS)


@pytest.mark.parametrize(
    ("names", "doubt"),
    [
        ([f"{n}_{word}.jpg" for n, word in enumerate(WORDS)], "count the images"),
        ([f"{n * n * 977}_{word}.jpg" for n, word in enumerate(WORDS)], "words after"),
        ([f"captcha{n}.png" for n in range(1, 41) if n % 8], "repeat one pattern"),
        ([f"{n}.png" for n in range(1, 41) if n % 8], "count the images"),
        ([f"IMG_{4000 + 7 * n}.jpg" for n in range(9)], "repeat one pattern"),
        ([f"2024-03-{n + 1:02} 10.{n * 5:02}.png" for n in range(9)], "count the images"),
        ([f"{hashlib.md5(word.encode()).hexdigest()}.png" for word in WORDS], "hashes"),
    ],
    ids=range(7),
)
def test_names_that_are_no_labels_are_refused_with_the_doubt(names, doubt, tmp_path):
    with pytest.raises(DataError, match=f"{doubt}.*name_labels=True"):
        find_labels(images(tmp_path, names))
    assert len(find_labels(tmp_path, name_labels=True).labels) == len(names)


def test_pages_beside_their_xml_are_not_labelled_by_name(tmp_path):
    others = {f"boxes/{word}.xml": "<annotation></annotation>" for word in WORDS}
    write(images(tmp_path, [f"{word}.png" for word in WORDS]), others)
    with pytest.raises(DataError, match=r"belong to files such as \w+\.xml"):
        find_labels(tmp_path)


@given(st.integers(0, 999), st.sampled_from(["0123456789", "23456789abcdefghkmnpqrstuvwxyz"]))
def test_random_captcha_labels_are_taken_from_names(seed, chars):
    source = random.Random(seed)
    texts = ["".join(source.choices(chars, k=source.randint(4, 6))) for _ in range(40)]
    names = [f"{text}_{n:06}.png" if seed % 2 else f"{text}.png" for n, text in enumerate(texts)]
    assert set(likely_labels(Path(), names, []).labels.values()) == set(texts)


def test_calamaris_files(tmp_path):
    files = {"0000.dew.png": b"", "0000.gt.txt": "one", "0000.pred.txt": "onc"}
    assert found(write(tmp_path, files)) == {"0000.dew.png": "one"}


def test_paddles_paths_start_above_the_list(tmp_path):
    files = {"train/a.jpg": b"", "gt.txt": "train_data/rec/train/a.jpg\tone\n"}
    assert found(write(tmp_path / "train_data/rec", files) / "gt.txt") == {"a.jpg": "one"}


def test_a_folder_that_cannot_be_read_is_an_error(tmp_path, monkeypatch, cli):
    images(tmp_path, ["open/ab7.png", "closed/x4k.png"])
    scandir = os.scandir

    def refusing(path):  # file permissions do not hold for root
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.raises(DataError, match="closed: Permission denied"):
        find_labels(tmp_path)
    status, out, err = cli("predict", "lstm_ctc_digits", tmp_path)
    assert (status, out.count("\n"), "closed: Permission denied" in err) == (1, 1, True)


@pytest.mark.parametrize("other", ["2.png", "book/val/2.png", "book/images/2.png"])
def test_a_missing_image_is_not_replaced_by_one_from_another_folder(other, tmp_path):
    files = {"book/gt.txt": "1.png\tx\n2.png\ty\n3.PNG\tz", "book/1.png": b"", "book/3.png": b""}
    listing = find_labels(write(tmp_path, {**files, other: b""}) / "book/gt.txt")
    assert (list(listing.labels.values()), len(listing.faults)) == (["x", "z"], 1)
    assert "2.png is missing" in listing.faults[0]


@pytest.mark.parametrize(
    "labels",
    [{}, {"ab7.txt": "x", "x4k.gt.txt": "y"}, {"labels.csv": "ab7.png,x\nx4k.png,y"}],
    ids=["names", "text files", "a list"],
)
def test_every_file_of_a_folder_is_used_or_named(labels, tmp_path, caplog):
    unused = dict.fromkeys(["q5r.cr3", "scan", "sub/z9.pdf", ".w3.png", "README.txt"], b"")
    write(images(tmp_path, ["ab7.png", "x4k.png"]), {**labels, **unused})
    (tmp_path / "gone.txt").symlink_to("nowhere")
    assert len(found(tmp_path)) == 2
    named = {
        name for name in [*labels, *unused, "gone.txt", "ab7.png"] if f"/{name}" in caplog.text
    }
    assert named == {*unused, "gone.txt"}
