import csv
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest
from browsers import Browser
from pages import PHONE, PROGRAM, Page, epsim
from pytest import approx

from epsim import Report

SMALL = "decode: {ep: 32}\n"  # 4 + 4 nodes
LIGHT = "workload: {synthetic: {rate: 5, duration: 5min, input: 1000, output: 100}}\n"
ONE_GPU = "model: gpt-oss-120b\nplatform: h200\n"


def column(folder: Path, name: str) -> list[float]:
    with (folder / "timeseries.csv").open() as file:
        return [float(row[name] or 0) for row in csv.DictReader(file)]


def area(points: list[Any]) -> float:
    """Under a line of steps, each of which has two points."""
    steps = zip(points[::2], points[1::2])
    return float(sum((end["x"] - start["x"]) * start["y"] for start, end in steps))


def test_the_checks_notice_an_error_and_a_request(browser: Browser, tmp_path: Path) -> None:
    for fault, body in (("absent", "<script>absent()</script>"), ("requests", "<img src=no.png>")):
        (tmp_path / "report.html").write_text(f"<!doctype html><body>{body}")
        with pytest.raises(AssertionError, match=fault):
            Page(browser, tmp_path)


def test_the_ranges_are_shown_and_so_is_a_verdict_within_them(
    browser: Browser, tmp_path: Path
) -> None:
    client = "workload: {concurrency: 1, synthetic: {requests: 5, input: 99, output: 99}}\n"
    scenario = ONE_GPU + client
    summary = epsim(tmp_path, "run", scenario)
    text = Page(browser, tmp_path).text
    assert "{:g} to {:g} times this TPOT".format(*summary["accuracy"]["tpot_range"]) in text
    assert "a real fleet may" not in text
    epsim(tmp_path, "run", scenario + f"slo: {{tpot: {1.02 * summary['tpot_ms']['p99']}ms}}")
    assert "a real fleet may miss the SLO" in Page(browser, tmp_path).text


def test_the_charts_hold_the_runs_numbers(browser: Browser, tmp_path: Path) -> None:
    steps = "[{from: +0s, value: 11}, {from: +2min, value: 7}]"
    more = f"reference: [{{name: Last year, measure: nodes, points: {steps}}}]\n"
    summary = epsim(tmp_path, "run", SMALL + LIGHT + more + "slo: {ttft: 20s, tpot: 500ms}")
    page = Page(browser, tmp_path)
    assert "SLO met: 100% of requests within TTFT 20 s and TPOT 500 ms" in page.text
    assert "$10.67" in page.text  # 64 GPUs at $2 for 5 minutes
    assert summary["worst_periods"] == [] and "Worst periods" not in page.text
    for chart, label, name, factor in [
        ("Demand", "Arrived", "arrived", 1 / 60),
        ("Demand", "Completed within SLO", "met_slo", 1 / 60),
        ("Nodes", "Prefill", "prefill_nodes", 1),
        ("Nodes", "Decode", "decode_nodes", 1),
        ("Instances", "Decode serving", "decode_units_serving", 1),
        ("Time to first token", "p50", "ttft_p50_ms", 1),
        ("Time to first token", "p99", "ttft_p99_ms", 1),
        ("Time per output token", "p99", "tpot_p99_ms", 1),
        ("Cost and revenue", "Cost", "cost", 60),
        ("Cost and revenue", "Revenue", "revenue", 60),
        ("Queues", "For prefill", "prefill_queue", 1),
        ("KV memory and prefill load", "KV memory", "kv_use", 1),
        ("Expert imbalance", "Decode", "decode_imbalance", 1),
    ]:
        minutes = column(tmp_path, name)
        assert page.points(chart, label)[:10] == [
            approx({"x": 60 * (minute + edge), "y": minutes[minute] * factor})
            for minute in range(5)
            for edge in (0, 1)
        ], label
    assert page.values("Nodes", "Last year")[3:5] == [11, 7]
    assert page.values("Time to first token", "SLO")[0] == 20_000
    p99 = page.points("TTFT distribution", "Requests")[99]
    assert p99 == {"x": summary["ttft_ms"]["p99"], "y": 0.99}


def test_a_colocated_run_has_one_pool(browser: Browser, tmp_path: Path) -> None:
    pool = "model: llama-3.3-70b\nplatform: h200\ncolocated: {gpus: 4}\nslo: {itl: 2s}\n"
    epsim(tmp_path, "run", pool + LIGHT, "--no-advice")
    page = Page(browser, tmp_path)
    assert "TP4" in page.text and "TP tensor parallelism" in page.text
    assert list(page.found["charts"]["Nodes"]) == ["Colocated"]
    assert page.values("Nodes", "Colocated")[0] == 0.5
    itl = page.values("Time per output token", "Inter-token p99")[0]
    assert itl == approx(column(tmp_path, "itl_p99_ms")[0])


def test_names_stay_text_and_a_missed_slo_says_why(browser: Browser, tmp_path: Path) -> None:
    name = "</script><img src=x onerror=alert(1)><!--<script> {data} &amp; $&"
    mix = ", ".join(
        f"{{name: {each}, synthetic: {{rate: 2, duration: 20s}}}}"
        for each in ("<b>bold</b>", "<i>slanted</i>")
    )
    scenario = f"{SMALL}name: '{name}'\nworkload: {{mix: [{mix}]}}\nslo: {{tpot: 1ms}}"
    summary = epsim(tmp_path, "run", scenario, "--no-advice")
    page = Page(browser, tmp_path, PHONE)
    assert page.found["title"] == name + " · epsim"
    for text in (name, "<b>bold</b>", "SLO missed", summary["limit"]["explanation"][1:]):
        assert text in page.text
    assert not {"img", "b", "i", "script"} & set(page.found["tags"])


def test_classes_are_judged_by_their_own_objectives(browser: Browser, tmp_path: Path) -> None:
    turns = "{rate: 1, input: 500, output: 20, conversations: {turns: 3, think_time: 1s}}"
    mix = ", ".join(f"{{name: {name}, synthetic: {turns}}}" for name in ("paid", "free"))
    scenario = f"{ONE_GPU}colocated: {{gpus: 1}}\nduration: 2min\nworkload: {{mix: [{mix}]}}\n"
    classes = "classes: {paid: {slo: {ttft: {p90: 1ms}}}}"
    epsim(tmp_path, "run", scenario + classes, "--no-advice")
    page = Page(browser, tmp_path, PHONE)
    for text in (
        "SLO missed: 2 of 3 objectives reached",
        "paid, TTFT p90 under 1 ms: 0%",
        "Any other class: 99% of requests within TTFT 10 s",
        "Cut short by the end",
        "Input found in GPU memory",
    ):
        assert text in page.text
    assert "SLO" not in page.found["charts"]["TTFT distribution"]
    assert "SLO" in page.found["charts"]["TPOT distribution"]


def test_a_run_with_no_requests(browser: Browser, tmp_path: Path) -> None:
    epsim(tmp_path, "run", SMALL + "workload: {synthetic: {rate: 0.001, duration: 1ms}}")
    assert "No request arrived" in Page(browser, tmp_path).text


def test_a_long_run_names_days(browser: Browser, tmp_path: Path) -> None:
    traffic = "workload: {synthetic: {rate: 0.001, duration: 720h, input: 100, output: 5}}\n"
    loss = "failures: {events: [{kind: gpu_loss, pool: colocated, at: +241h}]}\n"
    epsim(tmp_path, "run", ONE_GPU + traffic + loss + "colocated: {gpus: 1, units: 2}")
    page = Page(browser, tmp_path)
    assert "day 11 01:00" in page.text
    serving = page.values("Instances", "Colocated serving")
    assert len(serving) == 360 and serving[119:122] == [2, 1, 2]


def test_an_overloaded_fleet_does_not_look_idle(browser: Browser, tmp_path: Path) -> None:
    flood = "workload: {synthetic: {rate: 40, duration: 3min, input: 8000, output: 10}}"
    epsim(tmp_path, "run", SMALL + flood, "--no-advice")
    page = Page(browser, tmp_path)
    chart = "KV memory and prefill load"
    assert page.values(chart, "Prefill time")[2] == approx(1)
    red, _, blue, opacity = page.probe("pixel", chart, 90, 1)
    assert blue > red + 100 and opacity > 100
    assert browser.evaluate(f"probe.chartNamed('{chart}').scales.y.max") > 1.02


@pytest.mark.parametrize("duration", [20, 80, 120])
def test_the_money_chart_adds_up_to_the_tiles(
    browser: Browser, tmp_path: Path, duration: int
) -> None:
    traffic = f"workload: {{synthetic: {{rate: 20, duration: {duration}s, output: 1000}}}}"
    summary = epsim(tmp_path, "run", SMALL + traffic, "--no-advice")
    page = Page(browser, tmp_path)
    cost, revenue = (page.points("Cost and revenue", label) for label in ("Cost", "Revenue"))
    assert [point["x"] for point in cost] == [point["x"] for point in revenue]
    assert area(cost) / 3600 == approx(64 * 2 * duration / 3600)
    assert area(revenue) / 3600 == approx(summary["money"]["revenue"])
    assert area(page.points("Demand", "Arrived")) == approx(summary["requests"]["arrived"])
    if duration == 20:
        assert cost[0]["y"] == approx(64 * 2)
        assert revenue[0]["y"] / cost[0]["y"] - 1 == approx(summary["money"]["profit_over_cost"])
        assert revenue[0]["y"] > cost[0]["y"]


TROUBLED = (
    ONE_GPU
    + """
workload: {synthetic: {rate: 12, duration: 25min, input: 4000, output: 20}}
colocated:
  gpus: 1
  units: {schedule: [{from: +0s, units: 2}, {from: +15min, units: 3}]}
fleet: {startup: 150s}
slo: {ttft: 3s, tpot: none}
failures:
  events:
    - {kind: gpu_loss, pool: colocated, at: +5min}
    - {kind: slow_gpu, pool: colocated, speed: 0.9, at: +21min, until: +22min}
    - {kind: slow_gpu, pool: colocated, speed: 0.5, at: +2h}
"""
)


def test_a_loss_is_marked_and_its_period_named(browser: Browser, tmp_path: Path) -> None:
    summary = epsim(tmp_path, "run", TROUBLED, "--no-advice")
    page = Page(browser, tmp_path)
    # A start takes 150 s and the loading of the weights, so under 3 minutes.
    assert page.values("Instances", "Colocated billed")[:25] == [2] * 15 + [3] * 10
    serving = [2] * 5 + [1] * 3 + [2] * 10 + [3] * 7
    assert page.values("Instances", "Colocated serving")[:25] == serving
    assert column(tmp_path, "colocated_units_serving")[:25] == serving

    loss = "colocated lost 1 instance, leaving 1 of 2 serving"
    assert f"At 00:05 {loss}; more failures are marked below." in page.text
    for text in ("went from 2 to 3 instances", "node 0 ran at 90% of its speed until 00:22"):
        assert text in page.text
    assert "50% of its speed" not in page.text
    assert loss in page.probe("tooltipAt", "Time to first token", 330, 0)["text"]
    red, green, _, opacity = page.probe("pixel", "Demand", 300, None, 3)
    assert red > green + 100 and opacity == 255
    assert page.probe("pixel", "Demand", 900, None, 3)[3] > 0
    assert page.probe("pixel", "Demand", 750, None, 3)[3] == 0

    [worst] = summary["worst_periods"]
    ended, met = column(tmp_path, "completed"), column(tmp_path, "met_slo")
    minutes = [minute for minute in range(25) if met[minute] < 0.99 * ended[minute]]
    assert (worst["from_s"], worst["to_s"]) == (300, 60 * (minutes[-1] + 1))
    assert worst["missed"] == sum(ended[minute] - met[minute] for minute in minutes)
    assert worst["events"] == [f"at 00:05 {loss}"]
    name = f"00:05 to {worst['to']}"
    assert f"The worst period is {name}" in page.text
    assert f"{worst['missed']:,} of {worst['requests']:,} requests missed" in page.text
    assert page.probe("pixel", "Queues", 330, None, -3)[3] > 0
    assert page.probe("pixel", "Queues", 270, None, -3)[3] == 0
    command = [PROGRAM, "run", str(tmp_path / "scenario.yaml"), "--no-advice"]
    lines = subprocess.check_output(command, text=True).splitlines()
    [line] = [each for each in lines if name in each]
    assert f"{worst['missed']:,}" in line and loss in line


def test_stragglers_draw_no_breach(browser: Browser, tmp_path: Path) -> None:
    rows = [f"{index / 20},100,2" for index in range(2400)] + ["119.96,100000,30000"]
    (tmp_path / "trace.csv").write_text("\n".join(["arrival_s,input_tokens,output_tokens", *rows]))
    pool = "colocated: {gpus: 1}\nworkload: {trace: trace.csv}\nduration: 2min\nslo: {ttft: 1s}"
    epsim(tmp_path, "run", ONE_GPU + pool, "--no-advice")
    page = Page(browser, tmp_path)
    assert max(column(tmp_path, "ttft_p99_ms")) > 1000
    assert max(y for y in page.values("Time to first token", "p99") if y is not None) < 1000
    assert "The latency charts leave out the last" in page.text


def test_the_nodes_that_train_are_drawn(browser: Browser, tmp_path: Path) -> None:
    night = """
workload: {synthetic: {rate: 0.5, duration: 30min, input: 500, output: 50}}
colocated:
  gpus: 8
  units: {schedule: [{from: +0s, units: 5}, {from: +10min, units: 1}, {from: +20min, units: 5}]}
training: {gpus: 32, pp: 4, ep: 8, schedule: zb1p, batch: 256}
"""
    epsim(tmp_path, "run", ONE_GPU + night)
    page = Page(browser, tmp_path, PHONE)
    nodes = page.values("Nodes", "Training")
    assert [nodes[minute] for minute in (9, 10, 18, 20)] == [0, 4, 4, 0]
    assert column(tmp_path, "training_nodes")[10] == 4
    assert "Training on released nodes" in page.text


# The colours of a chart's line and of its labels, as they are drawn, and of a bar.
COLOURS = """[probe.chartNamed('Demand').data.datasets[0].borderColor,
              probe.chartNamed('Demand').scales.y.options.ticks.color,
              probe.backgrounds('.bar')[0][1]]"""
ON_LIGHT = ["#2f6bd8", "#5d6878", "rgb(133, 88, 214)"]
ON_DARK = ["#6a9cf5", "#9aa5b5", "rgb(171, 135, 240)"]


def test_charts_follow_the_theme_and_print_light(browser: Browser, tmp_path: Path) -> None:
    epsim(tmp_path, "run", SMALL + LIGHT)
    page = Page(browser, tmp_path)
    assert browser.evaluate(COLOURS) == ON_LIGHT
    # The page hears of the change some frames later, and its own listener comes first.
    page.do(
        "window.darkness = matchMedia('(prefers-color-scheme: dark)');"
        "window.turned = new Promise((done) => darkness.addEventListener('change', () => done(1)))"
    )
    browser.set_theme("dark")
    assert browser.evaluate("window.turned") == 1
    page.look()
    assert browser.evaluate(COLOURS) == ON_DARK
    page.do(f"addEventListener('beforeprint', () => (document.body.dataset.printed = {COLOURS}))")
    assert browser.pdf().startswith(b"%PDF")
    page.look()
    assert browser.evaluate("document.body.dataset.printed") == ",".join(ON_LIGHT)
    assert browser.evaluate(COLOURS) == ON_DARK


def test_a_large_figure_stays_whole_in_its_tile(browser: Browser, tmp_path: Path) -> None:
    epsim(tmp_path, "run", SMALL + LIGHT + "prices: {output: 9000, gpu_hour: 0.01}")
    assert re.search(r"\d,\d{3},\d{3}(\.\d)?%", Page(browser, tmp_path, PHONE).text)


def test_a_report_draws_itself_in_a_notebooks_frame(browser: Browser, tmp_path: Path) -> None:
    epsim(tmp_path, "run", SMALL + LIGHT)
    tell = "<script>parent.postMessage(Object.keys(Chart.instances).length, '*')</script>"
    frame = Report((tmp_path / "report.html").read_text() + tell)._repr_html_()
    listen = "<script>window.told = new Promise((done) => (onmessage = done))</script>"
    (tmp_path / "notebook.html").write_text(f"<!doctype html><meta charset=utf-8>{listen}{frame}")
    browser.load(tmp_path / "notebook.html", PHONE)
    drawn = browser.evaluate("window.told.then((message) => message.data)")
    assert drawn == len(Page(browser, tmp_path).found["charts"])


def test_abbreviations_are_spelt_out(browser: Browser, tmp_path: Path) -> None:
    epsim(tmp_path, "run", SMALL + LIGHT)
    text = Page(browser, tmp_path, PHONE).text
    for meaning in ("TTFT time to first token", "TPOT time per output", "EP expert parallelism"):
        assert meaning in text
    assert "MFU" not in text


def test_metrics_are_drawn_beside_their_simulation(browser: Browser, tmp_path: Path) -> None:
    metrics = Path(__file__).parents[2] / "workloads/samples/metrics.json"
    fleet = tmp_path / "fleet.yaml"
    fleet.write_text("{model: llama-3.1-8b, platform: l40s, colocated: {gpus: 1, units: 2}}")
    found = epsim(tmp_path, "validate", f"--metrics={metrics}", f"--scenario={fleet}")["figures"]
    page = Page(browser, tmp_path, PHONE)
    for chart, key in (("TTFT", "ttft_ms"), ("Waiting", "waiting"), ("KV use", "kv_use")):
        assert page.values(chart, "Measured") == found[key]["measured_over_time"]
        assert page.values(chart, "Simulated") == found[key]["simulated_over_time"]


def test_the_audit_is_drawn_and_names_a_slow_nic(browser: Browser, tmp_path: Path) -> None:
    fault = "{kind: slow_nic, pool: decode, gpu: 3, speed: 0.1, at: +1min, until: +3min}"
    scenario = SMALL + LIGHT + f"audit: 2min\nfailures: {{events: [{fault}]}}\n"
    steps = epsim(tmp_path, "run", scenario)["audit"]["steps"]
    for width in (PHONE, 1200):
        page = Page(browser, tmp_path, width)
        assert "From 00:01 to 00:03, decode-0 had the NIC of GPU 3 at 10%" in page.text
        assert "audit-decode.json.gz" in page.text
    gaps = [step["gap"] for step in steps if step["pool"] == "prefill"]
    assert gaps and page.values("Gap between the engines", "Prefill") == approx(gaps)
    slow = [step["busiest_link_use"] for step in steps if step["slow_parts"]]
    assert slow and page.values("Busiest link", "With a slow part") == approx(slow)
