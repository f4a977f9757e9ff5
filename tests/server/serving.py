"""A running `epsim serve`, on loopback."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROGRAM = os.environ["EPSIM_PROGRAM"]
FLEET = "model: llama-3.1-8b\nplatform: l40s\ncolocated: {gpus: 1, units: 2}\n"


def until(is_so: Callable[[], Any], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Server:
    def __init__(self, folder: Path, *arguments: str, fleet: str = FLEET) -> None:
        self.scenario = folder / "fleet.yaml"
        self.scenario.write_text(fleet)
        self.log = folder / "serve.log"
        words = [PROGRAM, "serve", str(self.scenario), "--port", "0", "--json", *arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log)
        until(lambda: "Ctrl-C" in self.log.read_text() or self.process.poll() is not None)
        ports = re.findall(r"127\.0\.0\.1:(\d+)", self.log.read_text())
        assert ports, self.log.read_text()
        *self.instance_ports, self.port = map(int, ports)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *failure: object) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, path: str, body: Any = None, port: int = 0) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", port or self.port, timeout=60)
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, text)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()

    def complete(self, port: int = 0, **body: Any) -> Any:
        path = "/v1/chat/completions" if "messages" in body else "/v1/completions"
        status, text = self.ask(path, body, port)
        assert status == 200, text
        return json.loads(text)

    def send(self, text: str) -> socket.socket:
        """Sends it, and reads nothing."""
        client = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        client.sendall(text.encode())
        return client

    def begin(self, **body: Any) -> socket.socket:
        text = json.dumps(body)
        return self.send(
            f"POST /v1/completions HTTP/1.1\r\nContent-Length: {len(text)}\r\n\r\n{text}"
        )

    def metric(self, name: str, port: int = 0) -> float:
        lines = re.findall(rf"^vllm:{name}\S* (\S+)$", self.ask("/metrics", port=port)[1], re.M)
        return sum(map(float, lines))

    def stop(self) -> Any:
        self.process.send_signal(signal.SIGINT)
        summary = self.process.communicate()[0]
        assert self.process.returncode == 0, self.log.read_text()
        return json.loads(summary)
