"""Run from bench/ with `python3 -m unittest`. Shell scripts with fixed figures stand in for the programs."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from . import chart, programs
from .measure import Results, Run
from .programs import GO, RAMIE, TBB, TOKIO, Program
from .publish import splice
from .suites import Selection, core


class WithScripts(unittest.TestCase):
    def script(self, body: str) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name) / "program"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def results(self, bodies: dict[str, str]) -> Results:
        workloads = frozenset(core.TARGETS)
        return Results(
            {name: Program(self.script(body), workloads, "") for name, body in bodies.items()}, repeats=1
        )

    def report(self, workload: str, bodies: dict[str, str]) -> str:
        return core.run_suite(Selection([workload], [1, 2], ["small"]), self.results(bodies)).text()


class CoreSuite(WithScripts):
    def test_the_target_is_set_by_the_fastest_peer(self) -> None:
        report = self.report("fib", {RAMIE: "echo ns=100", GO: "echo ns=900", TBB: "echo ns=150"})
        self.assertIn("2x the fastest: MISSED", report)
        self.assertIn("against Go: 9.00x", report)
        self.assertIn("against the fastest peer: 1.50x", report)

    def test_tbb_is_no_rival_on_skynet(self) -> None:
        report = self.report("skynet", {RAMIE: "echo ns=100", TOKIO: "echo ns=500", TBB: "echo ns=50"})
        self.assertIn("4x Tokio: met", report)
        self.assertIn("Behind on nothing: met", report)

    def test_a_target_whose_peer_is_absent_is_not_met(self) -> None:
        self.assertIn(
            "4x Tokio: not measured", self.report("skynet", {RAMIE: "echo ns=1", GO: "echo ns=900"})
        )

    def test_a_slowdown_on_two_processors_is_named(self) -> None:
        self.assertIn("as on 1: MISSED (fib 2.00x)", self.report("fib", {RAMIE: "echo ns=$2"}))

    def test_a_wrong_answer_gives_no_figure(self) -> None:
        results = self.results({RAMIE: "echo ns=1; echo wrong sum >&2; exit 1"})
        run = Run(RAMIE, "fib", 1, "small")
        results.measure([run])
        self.assertIsNone(results.median(run))
        self.assertIn("wrong sum", results.failures[run])


class Peers(WithScripts):
    def test_an_old_go_is_named_as_such(self) -> None:
        go = self.script("echo go version go1.19.8 linux/amd64")
        with (
            mock.patch.dict(os.environ, GO=str(go)),
            self.assertRaisesRegex(programs.Absent, "1.19.8, which is too old"),
        ):
            programs.build_go()


class Publishing(unittest.TestCase):
    def test_only_the_text_between_the_markers_changes(self) -> None:
        page = splice("intro", "core", "old") + "outro"
        self.assertEqual(splice(page, "core", "new"), page.replace("old", "new"))

    def test_a_lone_marker_is_refused(self) -> None:
        with self.assertRaisesRegex(ValueError, "end core"):
            splice("<!-- begin core -->\nprose", "core", "new")

    def test_the_chart_keeps_names_as_text(self) -> None:
        picture = ElementTree.fromstring(chart.draw("title", {"a<b": {1: 0.5, 2: 6}}))
        self.assertIn("a<b", list(picture.itertext()))
