#!/usr/bin/env python3
"""Runs curl, openssl, wrk and https_fetch against http_server on loopback. ctest names the two programs."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest

SERVER, FETCH = os.environ["HTTP_SERVER"], os.environ["HTTPS_FETCH"]
GREETING = "Hello, world!\n"


def run(*command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    if not shutil.which(command[0]):
        raise RuntimeError(f"{command[0]} is missing: apt install {command[0]}")
    return subprocess.run(command, input=stdin, text=True, capture_output=True, timeout=60, check=False)


def curl(*arguments: str, stdin: str = "") -> str:
    return run("curl", "--silent", "--noproxy", "*", *arguments, stdin=stdin).stdout


def receive(client: socket.socket, until: str | None = None) -> str:
    text = ""
    while (until is None or until not in text) and (chunk := client.recv(65536)):
        text += chunk.decode()
    return text


class ServerTest(unittest.TestCase):
    def start(self, *tls_files: str) -> None:
        self.server = subprocess.Popen([SERVER, "127.0.0.1:0", *tls_files], stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.url = self.server.stdout.readline().split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def expect_wrk_to_work(self) -> None:
        report = run("wrk", "-t1", "-c16", "-d2s", "--timeout", "60s", self.url).stdout
        self.assertGreater(int(re.search(r"(\d+) requests in", report)[1]), 0)
        self.assertNotRegex(report, "Socket errors|Non-2xx")


class Http(ServerTest):
    def setUp(self) -> None:
        self.start()

    def connect(self) -> socket.socket:
        client = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        self.addCleanup(client.close)
        return client

    def test_curl_reuses_one_connection(self) -> None:
        output = curl("-w", "%{http_code} %{num_connects}\n", self.url, f"{self.url}/missing")
        self.assertEqual(output, f"{GREETING}200 1\nNot found\n404 0\n")

    def test_bodies_come_back_up_to_the_limit(self) -> None:
        upload = ("--data-binary", "@-", "-w", "%{http_code}", f"{self.url}/echo")
        self.assertEqual(curl(*upload, stdin="x" * 500_000), "x" * 500_000 + "200")
        self.assertEqual(curl(*upload, stdin="x" * 2_000_000)[-3:], "413")

    def test_pipelined_requests_are_answered_up_to_a_malformed_one(self) -> None:
        client = self.connect()
        client.sendall(b"HEAD / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\nnonsense\r\n\r\n")
        answers = receive(client)
        self.assertEqual(re.findall(r"HTTP/1.1 (\d+)", answers), ["200", "200", "400"])
        self.assertEqual(answers.count(GREETING), 1)

    def stop_during_a_request(self) -> socket.socket:
        """Returns once the stop has closed an idle connection. Gives one that owes a body of four bytes."""
        idle, busy = self.connect(), self.connect()
        busy.sendall(b"POST /echo HTTP/1.1\r\nContent-Length: 4\r\nExpect: 100-continue\r\n\r\n")
        self.assertIn("100 Continue", receive(busy, until="\r\n\r\n"))
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(receive(idle), "")
        return busy

    def test_a_stop_closes_idle_connections_and_finishes_requests_in_progress(self) -> None:
        busy = self.stop_during_a_request()
        busy.sendall(b"last")
        self.assertRegex(receive(busy), "(?s)200 OK.*Connection: close.*last$")
        self.assertEqual(self.server.wait(60), 0)

    def test_a_second_signal_ends_a_stop_at_once(self) -> None:
        self.stop_during_a_request()
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(self.server.wait(60), -signal.SIGTERM)

    def test_a_port_in_use_is_named(self) -> None:
        self.assertIn("in use", run(SERVER, f"127.0.0.1:{self.port}").stderr)

    def test_wrk(self) -> None:
        self.expect_wrk_to_work()


class Https(ServerTest):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.certificate, key = f"{folder.name}/certificate.pem", f"{folder.name}/key.pem"
        request = "openssl req -x509 -newkey ed25519 -nodes -days 1 -subj /CN=test".split()
        run(*request, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate)
        self.start(self.certificate, key)

    def test_curl(self) -> None:
        self.assertEqual(curl("--cacert", self.certificate, self.url, self.url), GREETING * 2)

    def test_s_client_gets_a_response_and_a_clean_close(self) -> None:
        client = ["openssl", "s_client", "-quiet", "-verify_return_error", "-CAfile", self.certificate]
        done = run(*client, "-connect", f"127.0.0.1:{self.port}", stdin="GET / HTTP/1.0\r\n\r\n")
        self.assertRegex(done.stdout, f"(?s)^HTTP/1.1 200 OK.*{GREETING}$")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_wrk(self) -> None:
        self.expect_wrk_to_work()

    def test_the_fetcher_gets_many_slow_pages_at_once(self) -> None:
        done = run(FETCH, "--ca", self.certificate, *[f"{self.url}/slow"] * 100)  # In turn, these would time out.
        self.assertEqual((done.returncode, done.stdout), (0, f"{self.url}/slow: 200, 14 bytes\n" * 100))

    def test_the_fetcher_refuses_an_unknown_authority_and_a_wrong_name(self) -> None:
        self.assertRegex(run(FETCH, self.url).stdout, "bad certificate: self.signed")
        done = run(FETCH, "--ca", self.certificate, f"https://localhost:{self.port}")
        self.assertIn("hostname mismatch", done.stdout.lower())
        self.assertEqual(done.returncode, 1)


if __name__ == "__main__":
    unittest.main()
