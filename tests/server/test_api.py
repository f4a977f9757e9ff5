"""`epsim serve` as its clients see it, the bad ones too."""

import json
from pathlib import Path

from serving import FLEET, Server, until

PAIR = "model: llama-3.1-8b\nplatform: h100\nprefill: {gpus: 1}\ndecode: {gpus: 1, mtp: MTP}\n"


def cached(answer: dict[str, dict[str, dict[str, int]]]) -> int:
    return answer["usage"]["prompt_tokens_details"]["cached_tokens"]


def test_streams_have_every_token_and_usage_only_on_request(tmp_path: Path) -> None:
    for fleet in (FLEET, PAIR.replace("MTP", "{draft_tokens: 2, ngram: true}")):
        with Server(tmp_path, "--speed", "20", "--out", str(tmp_path / "o"), fleet=fleet) as server:
            for options in (None, {"include_usage": True}):
                body = {"prompt": [7] * 50, "max_tokens": 40, "n": 2, "stream": True}
                text = server.ask("/v1/completions", {**body, "stream_options": options})[1]
                *events, done = (event[6:] for event in text.split("\n\n") if event)
                chunks = [json.loads(event) for event in events]
                assert done == "[DONE]"
                if options:
                    assert chunks.pop()["usage"]["total_tokens"] == 50 + 2 * 40
                for index in (0, 1):
                    own = [c["choices"][0] for c in chunks if c["choices"][0]["index"] == index]
                    assert len("".join(each["text"] for each in own).split()) == 40
                    reasons = [each["finish_reason"] for each in own]
                    assert reasons == [None] * (len(own) - 1) + ["length"]
            assert server.metric("generation_tokens_total") == 160
            assert server.stop()["requests"]["completed"] == 4
        assert (tmp_path / "o/report.html").exists()


def test_a_later_turn_hits_its_prompt_and_answer_on_the_same_instance(tmp_path: Path) -> None:
    with Server(tmp_path, "--speed", "50", "--instance-ports") as server:
        one, other = server.instance_ports
        messages = [{"role": "user", "content": "".join(f"{n:4}" for n in range(313))}]
        first = server.complete(one, messages=messages, max_tokens=65)
        assert (first["usage"]["prompt_tokens"], cached(first)) == (313 + 7, 0)
        messages += [first["choices"][0]["message"], {"role": "user", "content": "And then?"}]
        assert cached(server.complete(one, messages=messages, max_tokens=2)) == 320 + 64
        assert cached(server.complete(one, messages=messages, cache_salt="mine")) == 0
        assert cached(server.complete(other, messages=messages, max_tokens=2)) == 0
        assert server.metric("request_success_total", one) == 3
        assert server.metric("request_success_total") == 4


def test_bad_requests_are_answered_as_vllm_does(tmp_path: Path) -> None:
    cases = [
        ("{", 400, "JSON"),
        ("[" * 100_000, 400, "JSON"),
        ({"prompt": ""}, 400, "empty"),
        ({"prompt": "a", "model": 'x"\n'}, 404, "does not exist"),
        ({"prompt": "a", "max_tokens": 0}, 400, "max_tokens must be at least 1"),
        ({"prompt": "a", "max_tokens": "many"}, 400, "valid integer"),
        ({"prompt": "a", "max_tokens": 200_000, "stream": True}, 400, "maximum context length"),
        ({"prompt": [1] * 200_000}, 400, "maximum context length"),
        ({"prompt": "a", "stream_options": {}}, 400, "stream=True"),
    ]
    with Server(tmp_path) as server:
        for body, status, words in cases:
            got, text = server.ask("/v1/completions", body)
            error = json.loads(text)["error"]
            assert (got, error["code"]) == (status, status) and words in error["message"]
        assert server.ask("/v1/completions")[0] == 405
        assert server.ask("/../etc")[0] == 404
        huge = "POST /v1/completions HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n"
        for text, status in ((huge, 413), ("hello\r\n\r\n", 400)):
            assert server.send(text).recv(12) == f"HTTP/1.1 {status}".encode()
        model = json.loads(server.ask("/v1/models")[1])["data"][0]
        assert server.complete(model=model["root"], prompt="a", max_tokens=1)["usage"]
        assert server.ask("/health")[0] == 200
        server.stop()


def test_a_client_that_goes_cancels_its_request(tmp_path: Path) -> None:
    with Server(tmp_path) as server:
        clients = [server.begin(prompt="a", max_tokens=9999, stream=n % 2 == 0) for n in range(20)]
        until(lambda: server.metric("num_requests_running") == 20)
        for client in clients[1:]:
            client.close()
        until(lambda: server.metric("request_success_total") == 19)
        assert server.metric("num_requests_running") == 1
        requests = server.stop()["requests"]  # the one under way is simulated to its end
        assert (requests["arrived"], requests["completed"]) == (20, 1)


def test_a_client_that_reads_late_holds_up_nobody_and_loses_nothing(tmp_path: Path) -> None:
    with Server(tmp_path, "--speed", "3000") as server:
        slow = server.begin(prompt="a", max_tokens=100_000, n=4, stream=True)
        until(lambda: server.metric("request_success_total") == 4)
        assert server.complete(prompt="b")["usage"]["completion_tokens"] == 16
        text = b""
        while not text.endswith(b"\r\n0\r\n\r\n"):
            text += slow.recv(1 << 20)
        choices = [line for line in text.split(b"\n") if line.startswith(b"data: {")]
        words = (json.loads(line[6:])["choices"][0]["text"] for line in choices)
        assert sum(len(each) for each in words) == 4 * 4 * 100_000
        server.stop()


def test_past_its_capacity_it_says_that_it_is_behind(tmp_path: Path) -> None:
    with Server(tmp_path, "--speed", "100000", fleet=FLEET.replace("2}", "64}")) as server:
        prompts = [[n] * 16 for n in range(256)]
        clients = [server.begin(prompt=prompts, max_tokens=50_000, stream=True) for _ in range(40)]
        until(lambda: "behind" in server.log.read_text())
        assert clients
