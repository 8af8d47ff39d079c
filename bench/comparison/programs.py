"""The programs under comparison, and how each is built."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "bench"
SHARED_BUILD = ROOT / "build" / "bench-shared"
SHARING_BUILD = ROOT / "build" / "bench-sharing"
PEER_SOURCES = ROOT / "bench" / "peers"

RAMIE, GO, TOKIO, BOOST, TBB, EPOLL = "ramie", "go", "tokio", "boost_fiber", "tbb", "epoll"
PEERS = (GO, TOKIO, BOOST, TBB, EPOLL)
TITLES = {RAMIE: "Ramie", GO: "Go", TOKIO: "Tokio", BOOST: "Boost.Fiber", TBB: "oneTBB", EPOLL: "bare epoll"}

OLDEST_GO = (1, 25)  # As in peers/go/go.mod.
GO_ADVICE = "install Go {}.{} or later (conda-forge's go-nocgo) on PATH, or name it in $GO".format(*OLDEST_GO)
CRATES = Path("/usr/share/cargo/registry")


class Absent(Exception):
    """Something must be installed first; the message says what."""


class BuildFailed(Exception):
    """A build command failed; the message holds its output."""


@dataclass(frozen=True)
class Program:
    path: Path
    workloads: frozenset[str]
    version: str


def output_of(*command: str | Path, cwd: Path = ROOT) -> str:
    done = subprocess.run(
        command, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    if done.returncode != 0:
        raise BuildFailed(f"`{' '.join(map(str, command))}` failed:\n{done.stdout}")
    return done.stdout


def load(path: Path, version: str = "") -> Program:
    return Program(path, frozenset(output_of(path, "--list").split()), version)


def configure(build: Path) -> None:
    if not shutil.which("cmake"):
        raise BuildFailed("CMake is missing: install cmake")
    command = ["cmake", "-S", ROOT, "-B", build, "-DCMAKE_BUILD_TYPE=Release", "-DRAMIE_BUILD_BENCHMARKS=ON"]
    command += ["-DRAMIE_BUILD_TESTS=OFF", "-DRAMIE_BUILD_EXAMPLES=OFF", "-DCMAKE_UNITY_BUILD=ON"]
    command += [f"-DBUILD_SHARED_LIBS={'ON' if build == SHARED_BUILD else 'OFF'}"]
    command += ["-DRAMIE_BENCH_SHARING=ON", "-DCMAKE_CXX_COMPILER=g++"] if build == SHARING_BUILD else []
    if not (build / "CMakeCache.txt").exists():
        command += ["-GNinja"] if shutil.which("ninja") else []
        command += ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
    output_of(*command)


def build_target(build: Path, target: str) -> Path:
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    output_of("cmake", "--build", build, "--target", target, "--parallel", jobs)
    return build / "bench" / target


def build_ramie(build: Path) -> Program:
    path = build_target(build, "ramie_workloads")
    compiler = re.findall(
        r"^CMAKE_CXX_COMPILER:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE
    )[0]
    linkage = "shared" if build == SHARED_BUILD else "static"
    return load(path, f"{linkage}, built with {output_of(compiler, '--version').splitlines()[0]}")


def build_sharing_counter() -> Program:
    """Ramie's workloads, built to count their writes to shared cache lines."""
    print("building Ramie with its accesses counted", file=sys.stderr)
    configure(SHARING_BUILD)
    return build_ramie(SHARING_BUILD)


def build_cpp_peer(name: str, package: str = "") -> Program:
    target = f"{name}_workloads"
    if target in (BUILD / "bench" / "absent-peers.txt").read_text().split(";"):
        raise Absent(f"install {package}")
    return load(build_target(BUILD, target))


def build_go() -> Program:
    named = os.environ.get("GO")
    go = shutil.which(named or "go")
    if not go:
        raise Absent(f"$GO is {named}, which is not a program" if named else GO_ADVICE)
    version = re.search(r"go((\d+)\.(\d+)\S*)", output_of(go, "version"))
    if not version:
        raise Absent(f"{go} reports no Go version: {GO_ADVICE}")
    if (int(version[2]), int(version[3])) < OLDEST_GO:
        raise Absent(f"{go} is Go {version[1]}, which is too old: {GO_ADVICE}")
    path = BUILD / "bench" / "go_workloads"
    output_of(os.path.abspath(go), "build", "-buildvcs=false", "-o", path, ".", cwd=PEER_SOURCES / "go")
    return load(path, version[1])


def build_tokio() -> Program:
    crate = next(CRATES.glob("tokio-1.*"), None)
    if not crate or not shutil.which("cargo"):
        raise Absent("install cargo and librust-tokio-dev")
    output_of("cargo", "build", "--release", "--target-dir", BUILD / "tokio", cwd=PEER_SOURCES / "tokio")
    path = BUILD / "bench" / "tokio_workloads"
    shutil.copy(BUILD / "tokio" / "release" / path.name, path)
    return load(path, crate.name.removeprefix("tokio-"))


PEER_BUILDERS: dict[str, Callable[[], Program]] = {
    GO: build_go,
    TOKIO: build_tokio,
    BOOST: lambda: build_cpp_peer(BOOST, "libboost-fiber-dev"),
    TBB: lambda: build_cpp_peer(TBB, "libtbb-dev"),
    EPOLL: lambda: build_cpp_peer(EPOLL),
}


def build_programs(peers: Iterable[str], shared: bool) -> dict[str, Program]:
    """Ramie, and those of `peers` that are installed. Each build tool skips what is up to date."""
    print("building Ramie", file=sys.stderr)
    configure(BUILD)
    if shared:
        configure(SHARED_BUILD)
    programs = {RAMIE: build_ramie(SHARED_BUILD if shared else BUILD)}
    for peer in peers:
        print(f"building {TITLES[peer]}", file=sys.stderr)
        try:
            programs[peer] = PEER_BUILDERS[peer]()
        except Absent as advice:
            print(f"skipping {TITLES[peer]}: {advice}", file=sys.stderr)
    return programs
