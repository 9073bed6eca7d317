import pytest

import ocrzoo
from tests.pages.drawing import FIRST, SECOND, letter
from tests.pages.fakes import fake_reader


@pytest.fixture(scope="session")
def pretrained():
    return ocrzoo.PageReader()


@pytest.fixture
def reader(request):
    """It has fake models, unless the test is about the pretrained ones and is marked so."""
    is_real = request.node.get_closest_marker("pretrained")
    return request.getfixturevalue("pretrained") if is_real else fake_reader()


@pytest.fixture
def cli(cli, reader, monkeypatch, request):
    """By default the commands take the models of `reader`."""
    monkeypatch.setattr("ocrzoo.pages.reader.MODEL", reader.recognizer)
    if not request.node.get_closest_marker("pretrained"):
        monkeypatch.setattr("ocrzoo.pages.recognition.other_readers.OTHER_READERS", ())
    monkeypatch.setattr("ocrzoo.pages.reader.DETECTOR", reader.detector)
    return cli


@pytest.fixture
def scans(tmp_path):
    """A folder with an image, and with a TIFF and a PDF of two pages each."""
    (folder := tmp_path / "scans").mkdir()
    letter(FIRST).save(folder / "a.png", dpi=(150, 150))
    more = {"save_all": True, "append_images": [letter(SECOND)]}
    letter(FIRST).save(folder / "b.tif", **more)
    letter(FIRST).save(folder / "c.pdf", resolution=150, **more)
    return folder
