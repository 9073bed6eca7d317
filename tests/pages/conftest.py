import pytest

import ocrzoo
from ocrzoo.pages import reader as reader_module
from tests.pages.drawing import FIRST, SECOND, letter


@pytest.fixture(scope="session")
def reader():
    return ocrzoo.PageReader()


@pytest.fixture
def cli(cli, reader, monkeypatch):
    """The commands share the pretrained models, whose loading takes a third of a short run."""
    load = reader_module._load
    loaded = {reader_module.MODEL: reader.recognizer, reader_module.DETECTOR: reader.detector}
    monkeypatch.setattr(
        reader_module, "_load", lambda name, *rest: load(loaded.get(str(name), name), *rest)
    )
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
