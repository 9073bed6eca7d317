import os

import pytest
import yaml

from ocrzoo.cli.output import with_flags
from ocrzoo.errors import SettingsError
from ocrzoo.options import key_of
from ocrzoo.training.request import make_request, warn_of_unused
from tests.helpers import ROOT

ALIASES = "k0: &a0 [x, x]\n" + "".join(
    f"k{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)
)


def from_recipe(tmp_path, content, **values):
    path = tmp_path / "recipe.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_request(values, path)


def test_flags_override_the_recipe_and_a_budget_goes_as_a_whole(tmp_path):
    recipe = "model: lstm_ctc\nlr: 1e-3\nbatch-size: 16\nsteps: 100\ngpus: [0, 1]\n"
    settings = from_recipe(tmp_path, recipe, batch_size="8", max_seconds=5, devices="cpu:1")
    assert (settings.lr, settings.batch_size) == (0.001, 8)
    assert (settings.steps, settings.max_seconds) == (None, 5)
    assert (settings.gpus, settings.devices) == ((), ("cpu:1",))


@pytest.mark.parametrize("charset", ["01234567", "0123456789", "no", "1e5", "null"])
def test_a_charset_stays_as_it_was_typed(tmp_path, charset):
    assert from_recipe(tmp_path, f"model: lstm_ctc\ncharset: {charset}").charset == charset


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows(tmp_path, encoding):
    recipe = "Model: LSTM_CTC\r\n\r\nMax-Seconds: 5\r\n".encode(encoding)
    assert from_recipe(tmp_path, recipe).max_seconds == 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("batchsize: 8", "did you mean 'batch_size'"),
        ("factor_size: 8", "lstm_ctc has no setting 'factor_size'"),
        ("steps: 1.5", "`steps` takes a whole number"),
        ("lr: nan", "`lr` takes a number"),
        ("lr: 0", "`lr` must be above 0"),
        ("lr: [1, 2]", "`lr` takes a number"),
        ("gpus: 0,x", "`gpus` takes a whole number"),
        ("optimizer: adan", "did you mean 'adam'"),
        ("hybridize: maybe", "true or false"),
        ("seed: 1\nseed: 2", "line 3: seed is set twice"),
        ("steps: [", "line 2"),
        ("init: [a]", "`init` takes text"),
        ("epochs: 1e308", "`epochs` must be at most"),
        pytest.param("gpus: " + "[" * 3000, "line 2: a recipe is made of", id="nested"),
        pytest.param(ALIASES, "line 3: a recipe is made of", id="aliases"),
        pytest.param("#" * 2**20, "over the limit", id="huge"),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, line, message):
    with pytest.raises(SettingsError, match=message):
        from_recipe(tmp_path, f"model: lstm_ctc\n{line}")


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_every_line_of_the_projects_recipes_takes_effect(recipe, caplog):
    settings, typed = make_request({}, recipe), yaml.safe_load(recipe.read_text())
    warn_of_unused(settings, settings.unused())
    assert not caplog.messages
    for key, value in typed.items():
        found = getattr(settings, key_of(key))
        found = list(found) if isinstance(found, tuple) else found
        value = os.path.abspath(value) if key in ("data", "val") else value
        value = list(map(os.path.abspath, value)) if key in ("font", "text", "texture") else value
        if key == "arguments":
            value = yaml.safe_load("\n".join(value).replace("=", ": "))
        assert found == value or str(found) == str(value) or found == [*map(int, value.split(","))]


@pytest.mark.parametrize(
    ("values", "unused"),
    [
        (
            {"model": "mf", "data": "r.csv", "users": 5, "val": "v", "val_size": 3},
            ["val_size", "users"],
        ),
        ({"model": "lstm_ctc", "momentum": 0.5, "optimizer": "adagrad"}, ["--momentum"]),
        ({"model": "lstm_ctc", "augment": 2, "kvstore": "nccl"}, ["--kvstore", "--augment"]),
        ({"model": "lstm_ctc", "kvstore": "dist_sync", "gpus": "0,1"}, []),
        (
            {"model": "lstm_ctc", "data": "d", "augment": 2, "keep_charset": True},
            ["--keep-charset"],
        ),
    ],
)
def test_a_setting_is_used_or_said_to_be_unused(values, unused, caplog):
    warn_of_unused(request := make_request(values), request.unused())
    assert [with_flags(line).split()[0] for line in caplog.messages] == unused


def test_a_recipe_with_a_setting_of_an_earlier_release_opens(tmp_path, caplog):
    assert from_recipe(tmp_path, "model: mf\nadapt_threads: no\ntable_rules: 1\nseed: 3").seed == 3
    assert [line.split()[0] for line in caplog.messages] == ["adapt_threads", "table_rules"]
