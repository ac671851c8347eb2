"""The stored results: one JSON file for each suite."""

import json
from datetime import UTC, datetime
from typing import Any

from bench.machine import describe_machine
from bench.paths import RESULTS
from bench.suites import Results, SetResults


def load(suite: str) -> Results:
    path = RESULTS / f"{suite}.json"
    return dict(json.loads(path.read_text())) if path.exists() else {}


def save(suite: str, results: Results) -> None:
    """Writes a line for each contestant, which keeps the file short and its diffs readable."""

    def lines(contestants: SetResults) -> str:
        return ",\n".join(
            f"  {json.dumps(name)}: {json.dumps(_rounded(figures), default=str)}"
            for name, figures in contestants.items()
        )

    sets = (f" {json.dumps(data)}: {{\n{lines(each)}\n }}" for data, each in results.items())
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{suite}.json").write_text("{\n" + ",\n".join(sets) + "\n}\n")


def stamped(measured: SetResults) -> SetResults:
    run = {"date": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC", **describe_machine()}
    return {name: {**figures, "run": run} for name, figures in measured.items()}


def provenance(results: Results) -> str:
    """Where and when each set was measured, and who could not be."""
    lines = []
    versions: dict[str, str] = {}
    for data, contestants in results.items():
        runs = {figures["run"]["date"]: figures["run"] for figures in contestants.values()}
        if not runs:
            continue
        last = runs[max(runs)]
        when = f"one run, {max(runs)}"
        if len(runs) > 1:
            when = f"{len(runs)} separate runs, {min(runs)} to {max(runs)}"
        lines.append(
            f"- `{data}`: {when}; {last['cpu']}, {last['cores']} cores, {last['memory_gib']} GiB."
        )
        unmeasured: dict[str, list[str]] = {}
        for name, figures in contestants.items():
            if "error" in figures:
                unmeasured.setdefault(figures["error"], []).append(f"`{name}`")
            else:
                versions.setdefault(name.split("-")[0], figures["version"])
        lines += [
            f"  - Unmeasured: {', '.join(names)} ({why})" for why, names in unmeasured.items()
        ]
    lines.append(f"- Versions: {', '.join(map(' '.join, versions.items()))}.")
    return "\n".join(lines)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
