"""The reports of sweeps and plans."""

import re
from pathlib import Path
from typing import Any

from browsers import Browser
from pages import PHONE, Page, epsim

CHART = "Cost against speed"
COST = "cost_per_million_output_tokens"
STEPS = """
model: llama-3.3-70b
platform: h200
colocated: {gpus: 4}
prices: {gpus: [{gpu: h200, gpu_hour: 3.5}]}
sweep: {phase: decode, context: 5000}
"""
RUNS = """
model: gpt-oss-120b
platform: h200
colocated: {gpus: 1}
workload: {synthetic: {rate: 8, duration: 30s, input: 4000, output: 100}}
slo: {ttft: 2s, tpot: 80ms}
"""
FLEETS = """
workload: {synthetic: {rate: 20, duration: 10s, input: 1000, output: 50}}
decode: {ep: 32}
"""
CLEAR = "rgba(0, 0, 0, 0)"


def sweep(folder: Path, scenario: str, *axes: str) -> Any:
    return epsim(folder, "sweep", scenario, *[f"--vary={axis}" for axis in axes])["points"]


def place(point: Any) -> dict[str, float]:
    return {"x": point["speed_per_user"], "y": point[COST]}


def test_every_gpu_has_its_own_dot_and_price(browser: Browser, tmp_path: Path) -> None:
    gpus = "h800,h100,h200,h20,b200,b300,gb200,gb300,mi355x".split(",")
    sweep(tmp_path, STEPS, "batch=2,8", "platform=" + ",".join(gpus))
    page = Page(browser, tmp_path)
    groups = page.found["charts"][CHART]
    assert len({groups[gpu]["colour"] for gpu in gpus}) == len(gpus)
    assert groups["h100"]["style"] != groups["h800"]["style"]
    for gpu in gpus:
        curve = page.found["charts"]["Throughput against speed"][f"{gpu} decode"]
        assert curve["colour"] == groups[gpu]["colour"]
    for premise in ("llama-3.3-70b", "Context, in tokens\n5,000", "h200 $3.50", "mi355x $2.10"):
        assert premise in page.text


def test_points_that_do_not_fit_or_run_are_accounted_for(browser: Browser, tmp_path: Path) -> None:
    points = sweep(tmp_path, STEPS, "batch=8,4096", "colocated.gpus=4,3")
    assert [point["status"] for point in points[:3]] == ["ok", "impossible", "does_not_fit"]
    page = Page(browser, tmp_path)
    assert page.points(CHART, "batch 4096") == [place(points[2])]
    assert page.found["charts"][CHART]["batch 4096"]["style"] == ["crossRot"]
    assert "does not fit" in page.probe("tooltipAt", CHART, *place(points[2]).values())["text"]
    assert "2 points, with all of colocated.gpus 3" in page.text
    cells = sorted(cell for row in page.found["heat"][1:] for cell in row[1:])
    assert cells[1:] == ["no fit", "–", "–"]
    results = sorted(row[0] for row in page.found["table"][1:])
    assert results == ["Did not run", "Did not run", "Does not fit", "Fits"]
    assert points[1]["reason"] in page.text


def test_overlapping_dots_each_give_their_own_figures(browser: Browser, tmp_path: Path) -> None:
    prices = "prices.gpu_hour=2,2.01,9"
    points = sweep(tmp_path, STEPS.replace("platform: h200", "platform: b200"), "batch=1", prices)
    page = Page(browser, tmp_path, PHONE)
    tooltip = page.probe("tooltipAt", CHART, *place(points[0]).values())
    assert f"{points[0][COST]:.2f}" != f"{points[1][COST]:.2f}"
    for point in points[:2]:
        settings = f"batch 1, prices.gpu_hour {point['set.prices.gpu_hour']}"
        assert re.search(rf"\${point[COST]:.2f} at [\d.]+ tokens/s {settings}", tooltip["text"])
    assert tooltip["fits"] and "gpu_hour 9" not in tooltip["text"]


def test_the_front_is_the_programs(browser: Browser, tmp_path: Path) -> None:
    points = sweep(tmp_path, STEPS, "batch=1,4,16", "platform=h200,b200")
    front = sorted((place(point) for point in points if point["pareto"]), key=lambda at: at["x"])
    assert 1 < len(front) < len(points)
    assert Page(browser, tmp_path).points(CHART, "Pareto front") == front

    # With other points marked, the page must show those: it has no front of its own.
    report = tmp_path / "report.html"
    [data] = re.findall(r'id="data">(.*?)</script>', report.read_text())
    report.write_text(report.read_text().replace(data, data.replace('"",true,', '"",false,', 1)))
    assert len(Page(browser, tmp_path).points(CHART, "Pareto front")) == len(front) - 1


def test_a_sweep_of_runs_states_its_premises_and_misses(browser: Browser, tmp_path: Path) -> None:
    points = sweep(tmp_path, RUNS, "workload.scale=1,5", "colocated.units=1,2")
    met = sum(point["slo.met"] for point in points)
    assert 0 < met < 4
    page = Page(browser, tmp_path, PHONE)
    for premise in (
        "gpt-oss-120b",
        "4,000 tokens in, 100 out",
        "h200 $2.05",
        "99% of requests within TTFT 2 s and TPOT 80 ms",
        "TTFT time to first token",
    ):
        assert premise in page.text
    seen = page.probe("inView", ".sortable")
    assert (seen.count("Meets SLO"), seen.count("Misses SLO")) == (met, 4 - met)
    for offset in range(0, 400, 45):
        page.do(f"probe.all('.sortable')[0].parentNode.scrollLeft = {offset}")


def test_no_failing_row_is_green(browser: Browser, tmp_path: Path) -> None:
    points = sweep(tmp_path, RUNS.replace("80ms", "1ms"), "workload.scale=0.1,0.2")
    assert any(point["pareto"] for point in points)
    page = Page(browser, tmp_path)
    assert "No point meets the SLO" in page.text
    assert page.probe("backgrounds", ".sortable .result") == [["Misses SLO", CLEAR]] * 2
    assert "Pareto front" not in page.found["charts"][CHART]


def test_a_shade_means_the_same_in_every_slice(browser: Browser, tmp_path: Path) -> None:
    scenario = STEPS.replace("platform: h200", "platform: b200")
    sweep(tmp_path, scenario, "batch=1,2,4", "prices.gpu_hour=1,2,4", "slowdown=1,2")
    page = Page(browser, tmp_path)
    first = dict(page.probe("backgrounds", ".heat td"))
    page.do("probe.choose('slowdown', '2')")
    second = dict(page.probe("backgrounds", ".heat td"))
    # Twice as slow at half the price costs the same.
    shared = first.keys() & second.keys()
    assert len(shared) == 6 and len(set(first.values())) == 9
    assert all(first[cost] == second[cost] for cost in shared)


def test_on_a_phone_the_heat_map_opens_on_the_answer(browser: Browser, tmp_path: Path) -> None:
    points = sweep(tmp_path, STEPS, "context=4000,5000", "batch=1..16")
    page = Page(browser, tmp_path, PHONE)
    seen = page.probe("inView", ".heat")
    assert f"${min(point[COST] for point in points):.2f}" in seen and len(seen) < 16
    assert browser.evaluate("probe.all('.heat .pinned')[1].getBoundingClientRect().left") > 0


def test_the_table_sorts_and_users_text_stays_text(browser: Browser, tmp_path: Path) -> None:
    scenario = RUNS.replace("slo: {", "name: <u>grid</u>\nsweep: {seeds: 2}\nslo: {")
    mix = "[{name: <s>a</s>, synthetic: {rate: 1, duration: 9s, input: 100, output: 50}}]"
    linked = f"workload.synthetic,workload.mix=[none,{mix}]"
    sweep(tmp_path, scenario, linked, "prices.gpu_hour=4,1,2")
    page = Page(browser, tmp_path, PHONE)
    assert "<u>grid</u>" in page.text and "<s>a</s>" in page.text
    assert not {"u", "s"} & set(page.found["tags"])
    assert [row[3] for row in page.found["table"]] == ["prices.gpu_hour", "1", "2", "4"]
    assert " ± " in page.found["table"][1][4]
    page.do("const cost = probe.all('.sortable button')[3]; cost.click(); cost.click();")
    assert [row[3] for row in page.found["table"][1:]] == ["4", "2", "1"]


def test_linked_keys_share_an_axis_and_a_tie_goes_to_the_faster(
    browser: Browser, tmp_path: Path
) -> None:
    scenario = STEPS.replace("platform: h200", "platform: b200")
    points = sweep(tmp_path, scenario, "slowdown,prices.gpu_hour=[2,1],[1,2]", "batch=1,2")
    assert points[1][COST] == points[3][COST]
    page = Page(browser, tmp_path)
    assert "Cheapest: slowdown 1, prices.gpu_hour 2, batch 2" in page.text
    assert page.found["heat"] == [["batch ↓", "1", "2"]] + [
        [str(row + 1)] + [f"${points[row][COST]:.2f}"] * 2 for row in (0, 1)
    ]


def test_a_sweep_in_which_nothing_could_run(browser: Browser, tmp_path: Path) -> None:
    points = sweep(tmp_path, STEPS, "batch=1,2", "colocated.gpus=3,5")
    text = Page(browser, tmp_path, PHONE).text
    assert "No point could be simulated" in text and points[0]["reason"] in text


def test_a_training_sweep_names_the_cheapest_job(browser: Browser, tmp_path: Path) -> None:
    sweep(tmp_path, "deepseek-training", "training.schedule=1f1b,dualpipe")
    text = Page(browser, tmp_path, PHONE).text
    for expected in ("Cheapest: training.schedule dualpipe", "Cost per 1M trained", "15,360"):
        assert expected in text


def test_a_plan_shows_the_chosen_fleet(browser: Browser, tmp_path: Path) -> None:
    plan = epsim(tmp_path, "plan", FLEETS, "--prefill-ep=32", "--decode-ep=32,72")
    page = Page(browser, tmp_path, PHONE)
    for expected in (
        "8 nodes: 1 prefill instance of EP32 and 1 decode instance",
        "$128 per hour",
        "10% slower",
        "h800 $2.00",
        "$0.55 in, $0.14 cached, $2.19 out",
        "99% of requests within TTFT 10 s and TPOT 60 ms",
        "EP expert parallelism",
    ):
        assert expected in page.text
    assert len(page.found["table"]) == 1 + len(plan["candidates"])
    curve = page.values("Throughput against speed", "h800 disaggregated")
    assert curve == [point["tokens_per_s_per_gpu"] for point in plan["frontier"]]
    [chosen] = [fleet for fleet in plan["candidates"] if fleet["chosen"]]
    assert page.points(CHART, "Chosen") == [place(chosen)]
    assert page.probe("inView", ".sortable")[:2] == ["Meets SLO", chosen["fleet"]]


def test_a_plan_tells_its_gpus_apart_and_states_each_price(
    browser: Browser, tmp_path: Path
) -> None:
    prices = "prices: {gpus: [{gpu: h200, gpu_hour: 3.5}, {gpu: b200, gpu_hour: 5.5}]}"
    plan = epsim(tmp_path, "plan", RUNS.replace("30s", "5s") + prices, "--gpus=h200,b200")
    page = Page(browser, tmp_path, PHONE)
    assert "h200 $3.50" in page.text and "b200 $5.50" in page.text
    groups = page.found["charts"][CHART]
    assert groups["colocated on h200"]["colour"] != groups["colocated on b200"]["colour"]
    assert f"${plan['cost_per_hour']:.2f}" in page.probe("inView", ".plain")
    nodes = page.found["table"][0].index("Nodes")
    assert float(page.found["table"][1][nodes]) == plan["nodes"] < 1


def test_a_plan_out_of_reach(browser: Browser, tmp_path: Path) -> None:
    epsim(tmp_path, "plan", FLEETS, "--prefill-ep=32", "--decode-ep=32", "--set=slo.tpot=1ms")
    assert "The SLO is out of reach" in Page(browser, tmp_path).text


def test_a_plan_for_the_most_traffic(browser: Browser, tmp_path: Path) -> None:
    epsim(tmp_path, "plan", FLEETS, "--max-traffic")
    assert "This fleet carries up to" in Page(browser, tmp_path).text


def test_a_plan_of_named_pools_shows_each(browser: Browser, tmp_path: Path) -> None:
    scenario = """
pools: {chat: {model: qwen3-8b}, small: {model: llama-3.1-8b}}
fleet: {inventory: {h100: 8, l40s: 8}}
duration: 20s
workload:
  mix:
    - {name: chat, model: qwen3-8b, synthetic: {rate: 10, input: 1000, output: 50}}
    - {name: small, model: llama-3.1-8b, synthetic: {rate: 10, input: 500, output: 50}}
"""
    plan = epsim(tmp_path, "plan", scenario)
    page = Page(browser, tmp_path, PHONE)
    for name, pool in plan["pools"].items():
        assert name in page.text and pool["gpu"] in page.text
    for sentence in [plan["to_buy"]["explanation"], *plan["notes"]]:
        assert sentence in page.text


def test_a_schedule_shows_its_hours_and_saving(browser: Browser, tmp_path: Path) -> None:
    scenario = """
model: llama-3.1-8b
platform: l40s
colocated: {gpus: 1, token_budget: 2048, max_batch: 64}
workload: {synthetic: {rate: 0.5, duration: 2h, input: 1000, output: 20}}
"""
    plan = epsim(tmp_path, "plan", scenario, "--schedule")
    page = Page(browser, tmp_path, PHONE)
    assert plan["schedule"]["hours"][0]["from"] in page.text
    assert any("By the hour" in note and note in page.text for note in plan["notes"])


def test_a_heat_map_of_margin_has_the_best_of_the_other_keys(
    browser: Browser, tmp_path: Path
) -> None:
    prices = "prices: {input_miss: 1, output: 4}\nsweep: {heat_map: money.profit_over_cost}\n"
    axes = ["prices.gpu_hour=2,4", "slo.tpot=1ms,80ms", "colocated.units=2,3"]
    points = sweep(tmp_path, RUNS + prices, *axes)
    within = [each for each in points if each["slo.met"] and each["set.prices.gpu_hour"] == "2"]
    best = max(within, key=lambda each: float(each["money.profit_over_cost"]))
    page = Page(browser, tmp_path)
    assert [row[0] for row in page.found["heat"]] == ["prices.gpu_hour ↓", "2", "4"]
    margin, units = page.found["heat"][1][2].split("%")
    assert abs(float(margin.replace(",", "")) - 100 * best["money.profit_over_cost"]) < 0.06
    assert len(within) == 2 and units.strip() == "colocated.units 2"
    assert browser.evaluate("probe.all('.heat .missed').length") == 2
