"""What `--metrics URL` asks, against a stand-in on loopback."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from serving import PROGRAM


def test_the_token_goes_in_a_header_and_labels_stay_text(tmp_path: Path) -> None:
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked.append((urlsplit(self.path), self.headers["Authorization"]))
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    server = HTTPServer(("127.0.0.1", 0), Redirecting)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://me:hunter2@127.0.0.1:{server.server_port}/prom/"
    words = [PROGRAM, "init", "--metrics", url, "--last", "24h", "--where", 'pod=a"} or {']
    env = {**os.environ, "EPSIM_METRICS_TOKEN": "hunter3", "no_proxy": "*"}
    result = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
    server.shutdown()
    assert result.returncode == 2 and "302" in result.stderr and "hunter" not in result.stderr
    [(request, authorization)] = asked
    query = parse_qs(request.query)
    assert (request.path, authorization) == ("/prom/api/v1/query_range", "Bearer hunter3")
    assert query["query"][0].endswith(r',pod="a\"} or {"}') and query["step"] == ["120"]
