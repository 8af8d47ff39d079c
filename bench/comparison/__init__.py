"""The parts of bench/compare. `cli` ties them together; each module of `suites` makes one report."""
