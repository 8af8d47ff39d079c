#!/usr/bin/env python3
"""Runs clang-tidy over a build folder's translation units, and over every source that none of them covers."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", "--extra-arg=-Wno-error"]


def parts(unit: Path) -> list[Path]:
    """The sources that a unity file includes, or else the unit itself."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def passes(arguments: list[str]) -> bool:
    done = subprocess.run(TIDY + arguments, text=True, capture_output=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, pattern: str = "") -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = {Path(entry["file"]): parts(Path(entry["file"])) for entry in entries}
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True).splitlines()
    uncovered = {ROOT / name for name in tracked}.difference(*units.values())

    jobs = [["-p", str(build), str(unit)] for unit in units]
    jobs += [[str(path), "--", "-std=c++20", f"-I{ROOT}", f"-I{ROOT}/include"] for path in sorted(uncovered)]
    jobs = [job for job in jobs if re.search(pattern, " ".join(job))]
    with ThreadPoolExecutor(int(os.environ["CMAKE_BUILD_PARALLEL_LEVEL"])) as pool:
        results = list(pool.map(passes, jobs))
    print(f"clang-tidy: {sum(results)} of {len(results)} translation units are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:]))
