"""What a filter means, with and without an inverted index."""

import operator
import random
import re
import time

import pytest

import nearmost as nm
from support import raises

COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
WORDS = ["", "a", "ab", "aba", "abba", "b", "é", "aé", "a%", "中a"]
DOMAINS = {
    "int32": [-(2**31), -1, 0, 1, 2, 2**31 - 1],
    "uint64": [0, 1, 2, 2**63, 2**64 - 1],
    "float": [-1.5, -0.0, 0.0, 0.25, 3.0],
    "string": WORDS,
}


def random_test(rng):
    """A test's text, and a function of a row that gives True, False or None."""
    kind = rng.choice(list(DOMAINS))
    a, b = rng.choices(DOMAINS[kind], k=2)
    some = rng.choices(DOMAINS[kind], k=rng.randrange(3))
    listed = ", ".join(map(repr, some))
    symbol, compare = rng.choice(list(COMPARISONS.items()))
    pattern = "".join(rng.choices(["a", "b", "é", "%", "_", r"\%"], k=rng.randrange(4)))
    regex = re.sub(r"\\%|%|_", lambda m: {"%": ".*", "_": "."}.get(m[0], "%"), pattern)
    field, text, holds = rng.choice(
        [
            (kind, f"{kind} {symbol} {a!r}", lambda v: compare(v, a)),
            (kind, f"{kind} ~BETWEEN {a!r} AND {b!r}", lambda v: a <= v <= b),
            (kind, f"{kind} ~IN ({a!r}, {b!r})", lambda v: v in (a, b)),
            ("string", f"string ~LIKE '{pattern}'", lambda v: bool(re.fullmatch(regex, v))),
            (f"{kind}s", f"{kind}s ~CONTAIN_ALL ({listed})", lambda v: set(some) <= set(v)),
            (f"{kind}s", f"{kind}s ~CONTAIN_ANY ({listed})", lambda v: bool(set(some) & set(v))),
            (f"{kind}s", f"array_length({kind}s) {symbol} 1", lambda v: compare(len(v), 1)),
            (kind, f"{kind} IS ~NULL", None),
            (f"{kind}s", f"{kind}s IS ~NULL", None),
        ]
    )
    negated = "~" in text and rng.random() < 0.5

    def truth(row):
        if holds is None:
            return (row[field] is None) != negated
        return None if row[field] is None else holds(row[field]) != negated

    return text.replace("~", "NOT " if negated else ""), truth


def random_filter(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        return random_test(rng)
    text, truth = random_filter(rng, depth - 1)
    if rng.random() < 0.3:
        return f"NOT ({text})", lambda row: None if truth(row) is None else not truth(row)
    other_text, other = random_filter(rng, depth - 1)
    word, decisive = rng.choice([("AND", False), ("OR", True)])

    def joined(row):
        both = truth(row), other(row)
        return decisive if decisive in both else None if None in both else not decisive

    return f"({text}) {word} ({other_text})", joined


@pytest.mark.parametrize("null_share", [0, 1 / 3])
def test_filters_follow_three_valued_logic_however_they_are_evaluated(tmp_path, null_share):
    rng = random.Random(1)
    fields = {kind: nm.Scalar(kind, nullable=True) for kind in DOMAINS}
    fields |= {f"{kind}s": nm.Array(kind, nullable=True) for kind in DOMAINS}
    rows = [{"key": key} for key in range(300)]
    for row in rows:
        for kind, values in DOMAINS.items():
            some = rng.choices(values, k=rng.randrange(4))
            row[kind] = None if rng.random() < null_share else rng.choice(values)
            row[f"{kind}s"] = None if rng.random() < null_share else some
    filters = [random_filter(rng, 3) for _ in range(400)]
    expected = {text: [row["key"] for row in rows if truth(row)] for text, truth in filters}

    def indexed_tests():
        total = 0
        for text, keys in expected.items():
            hits = books.query(filter=text, k=300)
            assert hits.keys == keys, text
            total += hits.stats.indexed_tests
        return total

    with nm.Collection.create(tmp_path, fields, key="int64") as books:
        books.insert(rows)
        assert indexed_tests() == 0
        books.flush()
        assert indexed_tests() == 0
        for name in fields:
            books.create_index(name)
        assert indexed_tests() > 400


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    fields = {
        "n": nm.Scalar("int32", index=True),
        "u": nm.Scalar("uint32"),
        "f": nm.Scalar("float"),
        "s": nm.Scalar("string", index=True),
        "b": nm.Scalar("bool"),
        "raw": nm.Scalar("binary"),
        "t": nm.Scalar("timestamp"),
        "tags": nm.Array("string"),
        "1e5-x": nm.Scalar("int32"),
        "not": nm.Scalar("int32"),
        "v": nm.Dense(1, "l2"),
    }
    with nm.Collection.create(tmp_path_factory.mktemp("books"), fields) as collection:
        collection.insert(
            {
                "key": ["a", "b", "c"],
                "n": [-1, 0, 1],
                "u": [0, 1, 2],
                "f": [0.1, 100, 2],
                "s": ["it's", 'a\\b"%', "a" * 5000],
                "b": [True, False, True],
                "raw": [b"\xff", b"a", b""],
                "t": ["2020-01-01", "2021-06-01T12:00:00Z", "2021-06-01T12:00:00.000001Z"],
                "tags": [["x"], ["x", "y"], []],
                "1e5-x": [1, 2, 3],
                "not": [1, 2, 3],
                "v": [[0], [1], [2]],
            }
        )
        collection.flush()
        yield collection


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("", "abc"),
        (" /* nothing */ ", "abc"),
        ("n=-1 oR n = 0 And n = 1", "a"),
        ("NOT n = 0 AND NOT NOT b = true", "ac"),
        ("n--comment\n= 0 -- more", "b"),
        ("f = 0.1", "a"),
        ("f >= 1E+2", "b"),
        ("f = 2", "c"),
        ("f < 100000000000000000000", "abc"),
        (r"s = 'it\'s'", "a"),
        (r'''s = "a\\b\"%"''', "b"),
        (r"s LIKE 'a\\_\"\%'", "b"),
        ("s LIKE 'IT%'", ""),
        ("raw > 'b'", "a"),
        ("b IN (FALSE)", "b"),
        ("t = '2021-06-01T14:00:00+02:00'", "b"),
        ("t BETWEEN '2020-01-01' AND '2021-06-01 12:00'", "ab"),
        ("1e5-x = 2", "b"),
        ("NOT not = 2", "ac"),
        ("key > 'a'", "bc"),
        ("n > -1 AND u < 9 AND n <= 1 AND n < 1", "b"),
        ("n > 0 AND n < 0 AND n < 5", ""),
        ("NOT (n > 0 AND n < 0)", "abc"),
        ("s > 'a' AND s LIKE 'a%' AND s < 'aa'", "b"),
        ("array_length(tags) > -1", "abc"),
        ("(" * 256 + "n = 0" + ")" * 256, "b"),
    ],
)
def test_syntax(books, text, keys):
    assert books.query(filter=text).keys == list(keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "n = 1 AND\n  s = 'é' AND zz = 1",
            r"byte 25 \(line 2, column 15\): there is no field 'zz'",
        ),
        ("N = 1", "no field 'N'"),
        ("n =", "byte 3 .*the filter ends"),
        ("n = 1 n = 2", "byte 6 .*expected AND"),
        ("(n = 1", r"expected '\)'"),
        ("s = 'open", "byte 4 .*not closed"),
        ("n = 1 /* open", "not closed"),
        ("n = 1.5", "byte 4 .*int32"),
        ("n = 2147483648", "int32"),
        ("n = 12abc", "not a number"),
        ("n = NULL", "expected a number"),
        ("u = -1", "uint32"),
        ("f = 1e39", "finite"),
        ("s = 1", "string"),
        ("b < TRUE", "bool"),
        ("b = 1", "bool"),
        ("t > 'yesterday'", "ISO 8601"),
        ("v IS NULL", "vector_fp32"),
        ("n IN ()", "expected a number"),
        ("tags = 'x'", "string array"),
        ("tags IN ('x')", "string array"),
        ("s CONTAIN_ANY ('x')", "CONTAIN_ANY"),
        ("raw LIKE 'x'", "binary"),
        ("array_length(n) = 1", "array_length"),
        ("ARRAY_LENGTH(tags) = 1", "no field"),
        ("n = :missing", "no value is bound to ':missing'"),
        pytest.param("(" * 257 + "n = 0" + ")" * 257, "256 deep", id="deep"),
        pytest.param("NOT " * 100_000 + "n = 0", "256 deep", id="negations"),
        pytest.param("n = 0" + " " * (1 << 20), "limit", id="long"),
    ],
)
def test_an_error_points_at_the_spot(books, text, message):
    with raises("invalid_argument", message):
        books.query(filter=text)


def test_bound_values_stay_values(books):
    def keys(text, **params):
        return "".join(books.query(filter=text, params=params).keys)

    assert keys("s = :s", s="it's") == "a"
    assert keys("s = :s", s="' OR n = 0 OR s = '") == ""
    assert keys("s LIKE :s", s="it%") == "a"
    assert keys("raw = :r", r=b"\xff") == "a"
    assert keys("n IN :ns", ns=[0, 1]) == "bc"
    assert keys("n IN :ns", ns=[]) == ""
    assert keys("n NOT IN (:ns, 1)", ns={0}) == "a"
    assert keys("tags CONTAIN_ALL :ts", ts=("y", "x")) == "b"
    assert keys("n IN :a AND u IN :b", a=[0, 1], b=[2]) == "c"
    assert keys("n IN :a AND u IN :b", a=[0], b=[1, 2]) == "b"
    for text, value in ("n = :p", None), ("n = :p", [1]), ("n IN :p", 1), ("s LIKE :p", "\\"):
        with raises("invalid_argument", "at byte"):
            keys(text, p=value)


def test_statistics_say_how_a_filter_was_answered(books):
    def plan(text):
        return books.query("v", [0], filter=text).stats[1:]

    assert plan("s LIKE '%s' AND n < 0") == (1, 1, 0)
    assert plan("s LIKE '%s' AND n < 0") == (0, 0, 1)
    assert plan("s LIKE 'i%' OR u = 1") == (1, 1, 0)


def test_no_pattern_takes_exponential_time(books):
    start = time.process_time()
    assert books.query(filter="s LIKE :p", params={"p": "%a" * 200 + "%b"}).keys == []
    assert time.process_time() - start < 0.5
