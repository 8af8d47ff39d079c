"""Runs a command beside a private server on a free port of loopback.

    with_server.py http|redis|postgres COMMAND...

"{port}" in the command stands for the port. The exit status is the command's. If the server is not
installed it is 77, which CTest reports as skipped, or 1 when CI=true.
"""

import contextlib
import glob
import http.server
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time

HOST = "127.0.0.1"
PATIENCE = 120  # Seconds, for a server to start and for the command to end.


def find_program(name, package, also_in=()):
    path = shutil.which(name, path=os.pathsep.join([*also_in, os.environ.get("PATH", "")]))
    if path is None:
        print(f"{name} is not installed (package {package})")
        sys.exit(1 if os.environ.get("CI") == "true" else 77)
    return path


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(command, is_ready, **options):
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            deadline = time.monotonic() + PATIENCE
            while not is_ready():
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(0.02)
            yield
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


class Handler(http.server.BaseHTTPRequestHandler):
    """/slow/NAME answers NAME after 200 ms; /meet/COUNT/NAME once COUNT such requests are waiting."""

    meetings = {}

    def do_GET(self):
        match self.path.split("/")[1:]:
            case ["slow", name]:
                time.sleep(0.2)
            case ["meet", count, name]:
                self.meetings.setdefault(count, threading.Barrier(int(count))).wait(PATIENCE)
            case _:
                self.send_error(404)
                return
        self.send_response(200)
        self.send_header("Content-Length", str(len(name)))
        self.end_headers()
        self.wfile.write(name.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve_http(_folder):
    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 4096

    with Server((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server.server_port
        server.shutdown()


@contextlib.contextmanager
def serve_redis(folder):
    port = free_port()

    def is_ready():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, port)) == 0

    settings = ["--bind", HOST, "--port", str(port), "--save", "", "--tcp-backlog", "1024"]
    with running([find_program("redis-server", "redis-server"), *settings], is_ready, cwd=folder):
        yield port


@contextlib.contextmanager
def serve_postgres(folder):
    initdb = find_program("initdb", "postgresql", sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True))
    tools = os.path.dirname(os.path.realpath(initdb))
    options = {"cwd": folder}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    subprocess.run(
        [initdb, "-D", "data", "-U", "ramie", "-A", "trust", "--no-sync", "--no-locale"],
        check=True,
        stdout=subprocess.DEVNULL,
        **options,
    )
    port = free_port()
    address = ["-h", HOST, "-p", str(port)]

    def is_ready():
        return subprocess.run([f"{tools}/pg_isready", "-q", *address], check=False).returncode == 0

    with running([f"{tools}/postgres", "-D", "data", *address, "-k", "", "-F"], is_ready, **options):
        yield port


SERVERS = {"http": serve_http, "redis": serve_redis, "postgres": serve_postgres}


def main():
    if len(sys.argv) < 3 or sys.argv[1] not in SERVERS:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the server is stopped then too.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16384), most))
    with tempfile.TemporaryDirectory() as folder, SERVERS[sys.argv[1]](folder) as port:
        command = [word.replace("{port}", str(port)) for word in sys.argv[2:]]
        direct = {**os.environ, "no_proxy": "*"}
        return subprocess.run(command, timeout=PATIENCE, env=direct, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
