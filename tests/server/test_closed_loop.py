"""OpenAI's client drives `serve`, Prometheus scrapes it, and its metrics give the traffic back."""

import asyncio
import json
import os
import random
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from serving import PROGRAM, Server, until

openai = pytest.importorskip("openai")
RATE = 10
SECONDS = 40
DIRECT = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}


@pytest.fixture
def served(tmp_path: Path) -> Iterator[tuple[Server, str]]:
    if not shutil.which("prometheus"):
        pytest.skip("there is no prometheus; ./dev test installs it")
    with Server(tmp_path) as server:
        job = {"job_name": "llm", "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}]}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        (tmp_path / "prometheus.yml").write_text(json.dumps(config))
        log = tmp_path / "prometheus.log"
        words = "prometheus --config.file=prometheus.yml --storage.tsdb.path=data"
        words += " --web.listen-address=127.0.0.1:0"
        with log.open("w") as err:
            prometheus = subprocess.Popen(words.split(), cwd=tmp_path, stderr=err, env=DIRECT)
        try:
            address = r"Listening on.*(127\.0\.0\.1:\d+)"
            until(lambda: re.search(address, log.read_text()))
            url = "http://" + re.findall(address, log.read_text())[0]
            query = ["curl", "-s", url + "/api/v1/query?query=vllm:prompt_tokens_total"]
            until(lambda: b"value" in subprocess.run(query, capture_output=True, env=DIRECT).stdout)
            yield server, url
        finally:
            prometheus.kill()
            prometheus.wait()


async def drive(port: int) -> int:
    """Returns the tokens that came."""
    client = openai.AsyncOpenAI(
        base_url=f"http://127.0.0.1:{port}/v1",
        api_key="none",
        http_client=openai.DefaultAsyncHttpxClient(trust_env=False),
    )
    model = (await client.models.list()).data[0].id
    chance = random.Random(1)

    async def chat(delay: float, text: str, tokens: int) -> int:
        await asyncio.sleep(delay)
        messages = [{"role": "user", "content": text}]
        stream = await client.chat.completions.create(
            model=model,
            messages=messages,
            max_completion_tokens=tokens,
            stream=True,
            stream_options={"include_usage": True},
        )
        chunks = [chunk async for chunk in stream]
        words = "".join(chunk.choices[0].delta.content for chunk in chunks[:-1]).split()
        assert len(words) == chunks[-1].usage.completion_tokens == tokens
        return len(words)

    with pytest.raises(openai.NotFoundError):
        await client.completions.create(model="other", prompt="a")
    calls = [
        chat(
            chance.uniform(0, SECONDS),
            "Be brief. " * 100 + chance.randbytes(chance.randint(400, 2400)).hex(),
            chance.randint(20, 100),
        )
        for _ in range(RATE * SECONDS)
    ]
    return sum(await asyncio.gather(*calls))


def test_the_metrics_give_back_what_was_served(served: tuple[Server, str], tmp_path: Path) -> None:
    def epsim(command: str) -> Any:
        words = [PROGRAM, *command.split(), "--json"]
        return json.loads(subprocess.check_output(words, cwd=tmp_path, env=DIRECT))

    server, url = served
    tokens = asyncio.run(drive(server.port))
    time.sleep(2.5)  # for a last scrape
    was = server.stop()
    assert was["tokens"]["output"] == tokens

    metrics = f"--metrics {url} --last 10min"
    epsim(f"init {metrics} --gpu l40s --out found.yaml")
    again = epsim("run found.yaml --no-advice --set duration=10min")
    print(was["ttft_ms"], again["ttft_ms"], was["tpot_ms"], again["tpot_ms"])
    assert again["gpus"]["peak"] == 2
    for latency in ("ttft_ms", "tpot_ms"):
        assert again[latency]["mean"] == pytest.approx(was[latency]["mean"], rel=0.1)

    figures = epsim(f"validate {metrics} --scenario fleet.yaml --out match")["figures"]
    assert figures["ttft_ms"]["measured"] == pytest.approx(was["ttft_ms"]["mean"], rel=0.01)
    assert all(abs(figures[key]["error"]) < 0.15 for key in ("ttft_ms", "itl_ms", "running"))

    slow = f"{metrics} --scenario fleet.yaml --set slowdown=1.25"
    before = epsim(f"validate {slow}")["figures"]["itl_ms"]["error"]
    epsim(f"calibrate {slow} --out ours.yaml")
    after = epsim(f"validate {slow} --set software=ours.yaml")["figures"]["itl_ms"]["error"]
    assert before > 0.2 and abs(after) < before / 2
