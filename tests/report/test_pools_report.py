"""The reports of fleets with named pools."""

import csv
import json
from pathlib import Path

from browsers import Browser
from pages import PHONE, Page, epsim
from pytest import approx

ODD = "</script><b>v1.5</b> &amp; $& {data}"
SPLIT = "model: gpt-oss-120b, gpus: 2, attention_tp: 2, ep: 1"
# The pools' names are those that JavaScript or summary.json could take for something else.
TEAM = f"""
software: ideal
pools:
  chat: {{model: llama-3.3-70b, gpu: h100, gpus: 4,
         units: {{schedule: [{{from: +0s, units: 1}}, {{from: +2min, units: 2}}]}}}}
  "7": {{model: llama-3.3-70b, gpu: b200, gpus: 2}}
  decode: {{role: prefill, gpu: b200, {SPLIT}}}
  __proto__: {{role: prefill, gpu: b200, {SPLIT}, serves: {{min_input: 4000}}}}
  slo: {{role: decode, gpu: h200, {SPLIT}}}
  odd: {{model: deepseek-v3, served_name: '{ODD}', gpu: h200, gpus: 8}}
fleet: {{inventory: {{h100: 16, b200: 8, h200: 16}}}}
prices: {{gpu_hour: 3}}
duration: 4min
workload:
  mix:
    - {{name: a, model: llama-3.3-70b, synthetic: {{rate: 4, input: 1000, output: 50}}}}
    - {{name: b, model: gpt-oss-120b,
       synthetic: {{rate: 4, input: {{mean: 3000, cv: 1, max: 30000}}, output: 50}}}}
    - {{name: c, model: '{ODD}', synthetic: {{rate: 1, input: 2000, output: 50}}}}
classes: {{c: {{slo: {{tpot: 1us}}}}}}
"""
POOLS = ["chat", "7", "decode", "__proto__", "odd", "slo"]
MODELS = ["llama-3.3-70b", "gpt-oss-120b", ODD]


def minutes(folder: Path, name: str, count: int = 4) -> list[float]:
    with (folder / "timeseries.csv").open() as file:
        return [float(row[name]) for row in list(csv.DictReader(file))[:count]]


def labels(page: Page, chart: str) -> object:
    script = f"probe.chartNamed('{chart}').data.datasets.map((each) => each.label)"
    return page.browser.evaluate(script)


def drawn(page: Page, chart: str, label: str) -> object:
    """The first four minutes of a line, each of which is a step with two points."""
    lines = f"probe.chartNamed('{chart}').data.datasets"
    script = f"{lines}.find((each) => each.label === {json.dumps(label)}).data.map(({{y}}) => y)"
    return page.browser.evaluate(script)[:8:2]


def test_each_pool_and_model_has_its_own_lines(browser: Browser, tmp_path: Path) -> None:
    summary = epsim(tmp_path, "run", TEAM, "--no-advice")
    page = Page(browser, tmp_path)
    assert labels(page, "Nodes") == POOLS
    assert labels(page, "Queues by model") == MODELS
    assert labels(page, "KV memory by pool") == ["chat", "7", "odd", "slo"]
    for kind, names in (("pool", POOLS), ("model", MODELS)):
        for name in names:
            for chart, field, factor in [
                ("Requests", "completed", 1 / 60),
                ("TTFT p99", "ttft_p99_ms", 1),
                ("TPOT p99", "tpot_p99_ms", 1),
            ]:
                expected = [each * factor for each in minutes(tmp_path, f"{kind}s.{name}.{field}")]
                assert drawn(page, f"{chart} by {kind}", name) == approx(expected, rel=1e-3)
    assert drawn(page, "Misses by model", ODD) == drawn(page, "Requests by model", ODD)
    assert drawn(page, "Misses by model", "gpt-oss-120b") == [0] * 4
    assert drawn(page, "Nodes", "chat") == [0.5, 0.5, 1, 1]
    assert drawn(page, "Inventory of h100", "chat") == [4, 4, 8, 8]
    assert drawn(page, "Inventory of h200", "Most in use") == [10] * 4
    assert drawn(page, "Inventory of h200", "In stock") == [16] * 4
    p99 = page.points("TTFT distribution", ODD)[99]
    assert p99 == {"x": summary["models"][ODD]["ttft_ms"]["p99"], "y": 0.99}
    assert "Scroll sideways" not in page.text


def test_a_model_that_misses_is_named_as_text(browser: Browser, tmp_path: Path) -> None:
    summary = epsim(tmp_path, "run", TEAM, "--no-advice")
    page = Page(browser, tmp_path, PHONE)
    assert not {"b", "script"} & set(page.found["tags"])
    rows = [row[:2] + row[8:9] for row in browser.evaluate("probe.cellsOf('.plain')")]
    # 8 GPUs at $3 for 4 minutes, and 6.
    assert [ODD, "Missed", "$1.60"] in rows and ["gpt-oss-120b", "Met", "$1.20"] in rows
    for text in (
        f"{ODD}, c, within",
        f"{ODD}: {summary['models'][ODD]['limit']['explanation']}",
        f"{ODD} (deepseek-v3)",
        f"{ODD}: $0.55 in",
        "llama-3.3-70b: 1,000 tokens in, 50 out",
        "for input from 4,000",
        "chat went from 1 to 2 instances",
        "__proto__: a prefill step",
        "slo: a decode step",
        "gpt-oss-120b: a request",
    ):
        assert text in page.text
    assert "decode: a decode step" not in page.text


def test_a_named_pair_needs_no_charts_by_pool(browser: Browser, tmp_path: Path) -> None:
    pools = f"pools: {{p: {{role: prefill, {SPLIT}}}, d: {{role: decode, {SPLIT}, units: 3}}}}"
    traffic = "workload: {synthetic: {rate: 5, duration: 20s, input: 1000, output: 50}}"
    epsim(tmp_path, "run", f"platform: h200\n{pools}\n{traffic}")
    page = Page(browser, tmp_path)
    assert page.values("Nodes", "d")[0] == 0.75
    assert "By pool" not in page.text and "KV transfer" in page.text


def test_models_of_one_pool_each_are_charted_once(browser: Browser, tmp_path: Path) -> None:
    pools = "{a: {model: gpt-oss-120b, gpus: 1}, b: {model: llama-3.3-70b, gpus: 4}}"
    mix = "[{name: c, model: gpt-oss-120b, synthetic: {rate: 5, input: 1000, output: 50}}]"
    scenario = f"platform: h200\npools: {pools}\nduration: 20s\nworkload: {{mix: {mix}}}"
    summary = epsim(tmp_path, "run", scenario)
    page = Page(browser, tmp_path)
    rate = page.values("Requests by model", "gpt-oss-120b")[0]
    assert rate == approx(summary["requests"]["completed"] / 20)
    assert page.values("Requests by model", "llama-3.3-70b")[0] == 0
    assert "By pool" not in page.text and "No requests" in page.text


def test_many_pools_make_a_small_page_with_the_worst(browser: Browser, tmp_path: Path) -> None:
    """400 minutes give a chart as many intervals as a year does."""
    names = [f"m{index}" for index in range(20)]
    pools = {f"{name}-{half}": {"served_name": name, "gpus": 1} for name in names for half in "ab"}
    traffic = {"rate": 0.03, "input": {"mean": 500, "cv": 1, "max": 9000}, "output": 3}
    scenario = {
        "model": "gpt-oss-120b",
        "platform": "h200",
        "duration": "395min",
        "pools": pools,
        "workload": {"mix": [{"name": n, "model": n, "synthetic": traffic} for n in names]},
        "classes": {"m17": {"slo": {"tpot": "1us"}}},
    }
    epsim(tmp_path, "run", json.dumps(scenario), "--no-advice")
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    page = Page(browser, tmp_path)
    assert list(page.found["charts"]["Queues by model"]) == [*names[:7], "m17"]
    assert page.values("Nodes", "32 other pools")[0] == 32 / 8
    assert "Of 20 models, these are the 8" in page.text and "m19-b" in page.text


def test_a_sweep_shows_the_models_that_it_changes(browser: Browser, tmp_path: Path) -> None:
    axes = ["--vary=pools.7.units=1,2", "--vary=pools.7.gpu=b200,h200", "--set=duration=20s"]
    epsim(tmp_path, "sweep", TEAM, *axes)
    page = Page(browser, tmp_path)
    heads, *rows = page.found["table"]
    assert "Model gpt-oss-120b: Cost" not in heads
    gpus = heads.index("Model llama-3.3-70b: Mean GPUs")
    assert sorted(row[gpus] for row in rows) == ["6", "6", "8", "8"]
    assert all(row[-1].endswith(f"({ODD} 0.00%)") for row in rows)
    for text in (f"{ODD} (deepseek-v3)", "llama-3.3-70b: 1,000 tokens in", "h100 $3.00", "8 b200"):
        assert text in page.text


def test_a_sweep_of_steps_rests_on_its_pool_alone(browser: Browser, tmp_path: Path) -> None:
    flags = ["--phase=decode", "--context=900", "--vary=batch=2,4", "--pool=slo"]
    epsim(tmp_path, "sweep", TEAM, *flags)
    text = Page(browser, tmp_path).text
    assert "gpt-oss-120b" in text and "h200 $3.00" in text
    assert "llama" not in text and "b200" not in text
