"""Labels as other tools, spreadsheets and Windows leave them."""

import csv
import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrzoo.errors import DataError
from ocrzoo.text.files.layouts import find_labels
from ocrzoo.text.files.table import table_rows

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
    "easyocr": ("labels.csv", plain(",", header="filename,words\n")),
    "excel": ("labels.csv", "\ufeff" + sheet(ROWS)),
    "no header": ("labels.csv", sheet(ROWS[1:])),
    "semicolons": ("Labels.CSV", sheet([("FileName", "Words"), *ROWS[1:]], delimiter=";")),
    "all quoted": ("labels.csv", sheet(ROWS, quoting=csv.QUOTE_ALL)),
    "unicode text": ("labels.txt", sheet(ROWS, delimiter="\t").encode("utf-16")),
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
def test_whatever_a_spreadsheet_writes_is_read_back(texts, separator, quoting):
    rows = [("filename", "words"), *((f"{n}.png", text) for n, text in enumerate(texts))]
    content = sheet(rows, delimiter=separator, quoting=quoting)
    assert [row.label for row in table_rows("labels.csv", content)] == texts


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
        ({"gt.txt": "val/a.png\tx\nb.png\tz"}, ["val/a.png is missing"]),
        ({"labels.json": '{"a.png": null, "b.png": 12}'}, ["expected an image and one label"]),
    ],
)
def test_faults_are_listed_by_name(files, faults, tmp_path):
    listing = find_labels(write(tmp_path, {"a.png": b"", "b.png": b"", **files}))
    assert len(listing.faults) == len(faults)
    assert all(part in fault for part, fault in zip(faults, listing.faults, strict=True))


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
