"""bench and compare with real workers. Only the shape of what they find is checked."""

import json
import re
import shutil
import sys

import pytest

import ocrzoo
from ocrzoo.backend.mxnet import mx, nd, nn
from ocrzoo.bench import targets, worker
from ocrzoo.bench.job import Case, Job
from ocrzoo.bench.results import bottlenecks
from ocrzoo.bench.suite import SUITE
from ocrzoo.registry import ARCHITECTURES
from tests.helpers import ROOT, TINY, flags, quick

ONCE = ["--repeats", 1, "--seconds", 0.01]


def slices(job, *cases):
    """What a worker answers, without starting a process."""
    _, *answers = worker.answers(iter([job, *(case._asdict() for case in cases)]))
    return [answer.get("slice") or answer["unavailable"] for answer in answers]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_gives_three_parts_a_verdict_and_a_file_that_compares(cli, tmp_path):
    words = ["train", "--model", "lstm_ctc", *flags(TINY), "--seconds", 0.01, "--repeats", 2]
    status, out, _ = cli("bench", *words, "--out", "a.json", "--json")
    content = json.loads(out)
    assert (status, content) == (0, json.loads((tmp_path / "a.json").read_text()))
    assert [one["part"] for one in content["results"]] == ["input", "compute", "end_to_end"]
    assert all(len(one["seconds"]) == len(one["slices"]) == 2 for one in content["results"])
    rates = {one["part"]: one["samples_per_second"] for one in content["results"]}
    spare = re.search(r"input alone is ([\d.]+) times", content["bottlenecks"][0]["verdict"])
    assert float(spare[1]) == pytest.approx(rates["input"] / rates["compute"], abs=0.006)
    assert (content["format_version"], content["environment"]["mxnet"][:3]) == (2, "1.9")
    status, out, _ = cli("compare", "a.json", "a.json", "--json")
    assert (status, [one["change"] for one in json.loads(out)["results"]]) == (0, [0, 0, 0])
    for one in content["results"]:
        one["seconds"] = [2 * seconds for seconds in one["seconds"]]
    (tmp_path / "b.json").write_text(json.dumps(content))
    results = json.loads(cli("compare", "a.json", "b.json", "--json")[1])["results"]
    assert [one["change"] for one in results] == pytest.approx([1, 1, 1])


def test_ops_lists_the_models_operators_and_the_suite_and_writes_a_trace(cli, tmp_path):
    status, out, _ = cli("bench", "ops", "--model", "lstm_ctc", *flags(TINY), *ONCE, "--out", "o")
    results = {one["name"]: one for one in json.loads((tmp_path / "o").read_text())["results"]}
    convolution = results["model/Convolution backward batch=8"]
    assert (status, convolution["calls"], convolution["shapes"][0][0]) == (0, 4, [8, 1, 32, 80])
    assert {f"suite/{name} {way}" for name in SUITE for way in ("forward", "backward")} < {*results}
    assert "model/RNN forward" in out
    assert results["all operators batch=8"]["seconds"] > convolution["seconds"]
    events = json.loads((tmp_path / "o.trace.json").read_text())["traceEvents"]
    assert {"Convolution", "CTCLoss", "_backward_RNN"} < {event["name"] for event in events}
    assert all(e["ph"] == "X" and e["dur"] >= 0 and 0 < e["tid"] < 2**31 for e in events)


def test_against_keeps_both_sides_and_says_what_differs(cli, tmp_path):
    words = [
        "infer",
        "--model",
        "lstm_ctc_digits",
        "--batch-size",
        "2",
        "--part",
        "mxnet",
        "--seconds",
        "0.01",
    ]
    side = ["--against", sys.executable, "--against", "MXNET_CPU_TEMP_COPY=2"]
    options = ["--max-seconds", 0.1, "--skip-inconclusive", "--out", "both.json"]
    status, out, _ = cli("bench", *words, *side, *options)
    assert (status, "MXNET_CPU_TEMP_COPY" in out, "needs 2 repeats" in out) == (125, True, True)
    (result,) = json.loads((tmp_path / "both.json").read_text())["against"]["results"]
    assert list(result["latency"]) == ["mean", "deviation", "median", "p99"]
    assert cli("compare", "both.json")[:2] == (0, out)


def test_a_side_that_cannot_run_makes_bisect_skip(cli, tmp_path):
    shutil.copytree(ROOT / "ocrzoo", tmp_path / "broken/ocrzoo")
    (tmp_path / "broken/ocrzoo/backend/mxnet/weights.py").write_text(
        "raise ValueError('half done')"
    )
    words = ["bench", "infer", "--model", "lstm_ctc_digits", "--against"]
    for side, cause in (
        ("/no/python", "No such file"),
        ("PYTHONPATH=broken", "half done"),
        ("PYTHONPATH=brokne", "no brokne"),
    ):
        status, _, err = cli(*words, side)
        assert (status, "the old environment cannot run" in err, cause in err) == (125, True, True)


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_every_architecture_folder_and_export_can_be_timed(model, trained, tmp_path):
    settings = {key: value for key, value in quick(model).items() if key != "model"}
    ocrzoo.export_model(trained(model), tmp_path / "export")
    for name, given in ((model, settings), (trained(model), {}), (tmp_path / "export", {})):
        cases = Case("compute", 4, devices=2), Case("mxnet", 3), Case("onnx", 3)
        found = slices({"kind": "train", "model": str(name), "settings": given}, *cases)
        names = ["compute batch=4 devices=2", "mxnet batch=3", "onnx batch=3"]
        assert [name for one in found for name in one] == names
        for path in tmp_path.glob("*.onnx"):
            path.unlink()


def test_other_peoples_networks_can_be_timed(tmp_path):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Dense(3))
    net.initialize()
    net.hybridize()
    net(nd.zeros((1, 3, 8, 8), mx.cpu()))
    net.export(str(tmp_path / "theirs"), epoch=7)
    (tmp_path / "theirs-quantized-0000.params").write_text("another model's")
    classic = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, name="f"))
    mx.model.save_checkpoint(
        "old", 3, classic, {"f_weight": nd.ones((2, 5)), "f_bias": nd.ones(2)}, {}
    )
    for model, shape in (
        ("theirs-symbol.json", (3, 8, 8)),
        ("old-symbol.json", (5,)),
        ("gluoncv:cifar_resnet20_v1", ()),
    ):
        cases = Case("input"), Case("compute", 2), Case("mxnet", 1, hybridize=False)
        absent, step, call = slices({"kind": "train", "model": model, "shape": shape}, *cases)
        assert "no data of its own" in absent
        assert [*step, *call] == ["compute batch=2 devices=1", "mxnet batch=1 imperative"]
    with pytest.raises(ocrzoo.OcrzooError, match="what shape one input"):
        targets.open_target(Job("infer", "theirs-symbol.json"))


def test_a_choice_is_timed_only_where_it_matters():
    job = Job("train", "mf", batch_sizes=(8, 64), device_counts=(1, 2), hybridize=(True, False))
    parts = [case.part for case in job.cases(2)]
    assert [parts.count(part) for part in ("input", "compute", "end_to_end")] == [2, 8, 8]


@pytest.mark.parametrize(
    ("rates", "limit"), [((50, 900, 48), "input"), ((9000, 900, 880), "compute")]
)
def test_the_bottleneck_is_named(rates, limit):
    common = {"name": "x", "batch": 8, "workers": 1, "devices": 1, "hybridized": True}
    results = [
        {**common, "part": part, "samples_per_second": rate, "advice": "raise --workers"}
        for part, rate in zip(("input", "compute", "end_to_end"), rates, strict=True)
    ]
    (found,) = bottlenecks(results)
    assert (found["bottleneck"], "--workers" in found["verdict"]) == (limit, limit == "input")


def result_file(path, seconds, name="step", **more):
    path.write_text(json.dumps({"results": [{"name": name, "seconds": seconds}], **more}))
    return path


def test_compare_exits_1_on_a_regression_in_every_format(cli, tmp_path):
    name = "a|b <script>\n# x"
    old = result_file(tmp_path / "old", [1.0, 1.01, 0.99], name)
    new = result_file(tmp_path / "new", [1.1, 1.11, 1.09], name)
    assert [cli("compare", *pair)[0] for pair in ((old, new), (new, old))] == [1, 0]
    assert cli("compare", old, new, "--threshold", 20)[0] == 0
    (found,) = json.loads(cli("compare", old, new, "--json")[1])["results"]
    assert found["interval"][0] < found["change"] == pytest.approx(0.1, abs=1e-3)
    assert r"| a\|b \<script\> \# x | 999.967 |" in cli("compare", old, new, "--markdown")[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("[1]", "not a result"),
        ("{}", "'results' is missing"),
        ('{"format_version": 9}', "newer"),
        ('{"results": [{"name": "step", "seconds": [1, 0]}]}', "above zero"),
        ('{"results": [{"name": "step", "seconds": [NaN]}]}', "above zero"),
        ('{"results": [{"name": "step", "seconds": "12"}]}', "above zero"),
        ('{"results": [{"name": "other", "seconds": [1]}]}', "no result in common"),
    ],
)
def test_a_bad_result_file_gets_one_line(text, cause, cli, tmp_path):
    (tmp_path / "bad").write_text(text)
    status, _, err = cli("compare", result_file(tmp_path / "good", [1, 2]), tmp_path / "bad")
    assert (status, err.count("\n"), cause in err) == (2, 1, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train", "--model"),
        ("train --model lstm_ctc --part onnx", "no part 'onnx'"),
        ("infer --model mf --batch-size 0", "--batch-size"),
        ("infer --model mf --out /dev/null/such.json", "cannot write"),
        ("infer --model lstm_ctc_digits --shape 5,32,80", "Shape inconsistent"),
        ("infer --model lstm_cct", "did you mean 'lstm_ctc'"),
    ],
)
def test_bad_usage(words, cause, cli):
    status, _, err = cli("bench", *words.split())
    assert (status, cause in err.splitlines()[-1]) == (2, True)
