"""Turns the stored results into the tables and plots of the benchmark page."""

from bench import store
from bench.paths import DOCS
from bench.suites import Results, Suite

PAGE = DOCS / "benchmarks.md"
_END = "<!-- /suite -->"


def render(suite: Suite, results: Results) -> str:
    return "\n\n".join([*suite.tables(results), store.provenance(results)])


def write_report(suites: dict[str, Suite]) -> None:
    page = PAGE.read_text()
    for name, suite in suites.items():
        start = f"<!-- suite:{name} -->"
        if start not in page:
            page += f"\n## {suite.summary}\n\n{start}\n{_END}\n"
        results = store.load(name)
        body = render(suite, results) if results else "Not measured yet."
        if results and suite.plot:
            (DOCS / "plots").mkdir(exist_ok=True)
            suite.plot(results, DOCS / "plots" / f"{name}.svg")
            body = f"![Recall against throughput](plots/{name}.svg)\n\n{body}"
        before, _, rest = page.partition(start)
        page = f"{before}{start}\n{body}\n{_END}{rest.partition(_END)[2]}"
    PAGE.write_text(page)
