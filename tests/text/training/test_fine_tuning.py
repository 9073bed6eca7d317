"""What a run takes from the pretrained print reader by default."""

import json

import pytest
from PIL import Image

import ocrzoo
from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.decoding.alphabets import main_alphabet
from tests.helpers import assert_same_weights, draw_text, interrupt, resolved

PRINT = "lstm_ctc_print"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """PAGE files with English lines, of which one has a character that the model lacks."""
    folder = tmp_path_factory.mktemp("pages")
    for number in range(8):
        scan, lines = Image.new("L", (400, 160), 255), ""
        for row, text in enumerate([f"rain on {number} roofs", "of the town", "wind and ‡ snow"]):
            scan.paste(drawn := draw_text(text), (10, 50 * row))
            points = f"10,{50 * row} {10 + drawn.width},{50 * row + drawn.height}"
            label = f"<TextEquiv><Unicode>{text}</Unicode></TextEquiv>"
            lines += f'<TextLine><Coords points="{points}"/>{label}</TextLine>'
        scan.save(folder / f"{number}.png")
        page = f'<PcGts><Page imageFilename="{number}.png">{lines}</Page></PcGts>'
        (folder / f"{number}.xml").write_text(page, encoding="utf-8")
    return folder


def test_a_fine_tune_on_pages_keeps_the_characters_and_rehearses_all_alphabets(pages):
    settings, corpus = resolved(init=PRINT, data=pages)
    assert settings.charset == ocrzoo.load(PRINT).charset.chars + "‡"
    labels = [corpus.charset.decode(row) for n in range(25) for row in corpus.source.make(n)[1]]
    assert set(map(main_alphabet, labels)) >= {"LATIN", "CYRILLIC", "GREEK"}
    assert {UNKNOWN, "of the town"} <= set(labels)


def test_a_new_character_does_not_spoil_what_the_model_reads(pages, tmp_path):
    report = ocrzoo.train(init=PRINT, data=pages, steps=1, out=tmp_path)
    assert report["settings"]["lr"] < 0.001
    assert ocrzoo.load(tmp_path).read(draw_text("of the town"))[0].text == "of the town"


def test_it_resumes_to_the_same_weights_and_is_scored_on_its_own_pages(
    pages, tmp_path, monkeypatch
):
    values = {"init": PRINT, "data": pages, "steps": 4, "batch_size": 6, "threads": 1}
    ocrzoo.train(**values, out=tmp_path / "whole")
    interrupt(monkeypatch, values, tmp_path / "parts", step=2)
    report = ocrzoo.train(resume=tmp_path / "parts")
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")
    assert ocrzoo.load(tmp_path / "parts").evaluate()["cer"] == report["metrics"]["cer"]
    assert "word_calibration" in json.loads((tmp_path / "parts/model.json").read_bytes())


@pytest.mark.parametrize("values", [{"rehearse": False}, {"charset": "abcdefghinorstw ‡01234567"}])
def test_it_can_be_narrowed_to_the_data(pages, values):
    settings, _ = resolved(init=PRINT, data=pages, **values)
    assert (settings.rehearse, "ж" in settings.charset) == (False, False)


def test_rehearsal_needs_a_model_to_start_from(pages):
    with pytest.raises(SettingsError, match="rehearse needs `init`"):
        resolved(data=pages, rehearse=True, pretrained=False)


@pytest.mark.parametrize(
    ("values", "init"),
    [({}, PRINT), ({"pretrained": False}, None), ({"hidden": 8}, None), ({"height": 48}, None)],
)
def test_a_run_starts_from_pretrained_weights_unless_told_otherwise(values, init, pictures):
    settings, _ = resolved(data=pictures, **values)
    assert (settings.init, settings.prepare) == (init, ())
