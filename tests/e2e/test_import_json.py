"""The json format."""

import json
import random

import pytest

from stores import json_lines

RECORDS = [
    {"id": "a", "text": 'braces } { ] and "quotes" \\', "nested": {"list": [{"x": 1}, {}]}},
    {"id": "é", "text": "two\nlines\u2028"},
    {"id": 7, "text": ""},
]


def compact(record):
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


LINES = [compact(record) for record in RECORDS]
PRETTY = [json.dumps(record, ensure_ascii=False, indent=2) for record in RECORDS]
LAYOUTS = {
    "lines": "\n".join(LINES) + "\n",
    "no final newline": "\n".join(LINES),
    "BOM, CRLF and blank lines": "\ufeff\r\n" + "\r\n \r\n".join(LINES) + "\r\n\r\n",
    "CR": "\r".join(LINES),
    "joined files": "".join(f"\ufeff{line}\n" for line in LINES),
    "indented": "".join(f"  {line}\t\n" for line in LINES),
    "run together": "".join(LINES),
    "array": "[" + ",".join(LINES) + "]",
    "pretty array": json.dumps(RECORDS, ensure_ascii=False, indent=4).replace("\n", "\r\n"),
    "joined arrays": f"[{LINES[0]}]\n[]\n[{LINES[1]}, {LINES[2]}]\n",
    "pretty objects": "\n".join(PRETTY),
    "mixed": f"{LINES[0]}\n{PRETTY[1]}\n{LINES[2]}",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bytes(store, layout):
    store.run("import", store.file("any.name", LAYOUTS[layout]), "--key", "id")
    assert store.export_lines() == sorted(
        f'{{"key":"{record["id"]}","value":{compact(record)}}}' for record in RECORDS
    )


@pytest.mark.parametrize("layout", ["lines", "run together", "array", "pretty"])
def test_records_of_any_size_cross_chunks(store, layout):
    chance = random.Random(layout)
    sizes = [chance.choice([0, 3, 40, 300]) for _ in range(30_000)]
    sizes[9_000] = sizes[9_001] = 2_500_000
    records = [{"key": str(n), "value": ('\\"}{é' * size)[:size]} for n, size in enumerate(sizes)]
    text = {
        "lines": lambda: json_lines(records),
        "run together": lambda: "".join(map(compact, records)),
        "array": lambda: json.dumps(records),
        "pretty": lambda: "\n".join(json.dumps(record, indent=1) for record in records),
    }[layout]()
    assert store.load("big.json", text, "--threads", 4) == {r["key"]: r["value"] for r in records}


def test_a_value_on_one_line_keeps_its_text(store):
    value = '{ "n": 1.10, "big": 123456789012345678901234567890, "s": "\\u00e9" }'
    store.run("import", "-", stdin=f'{{"key": "a", "value": {value} }}')
    assert store.export_lines() == [f'{{"key":"a","value":{value}}}']


@pytest.mark.parametrize(
    ("record", "options", "expected"),
    [
        ({"value": 1, "key": "a"}, "", {"a": 1}),
        ({"key": -12, "value": None}, "", {"-12": None}),
        ({"key": "a", "value": 1, "type": "x"}, "", {"a": {"key": "a", "value": 1, "type": "x"}}),
        ({"key": "a", "value": 1}, "--key key", {"a": {"key": "a", "value": 1}}),
        ({"m": {"url": "u"}, "v": [1]}, "--key m.url --value v", {"u": [1]}),
        ({"m.url": "u", "m": 5}, "--key m.url --value m", {"u": 5}),
        ({"m": {"a.b": {"c": "u"}}}, "--key m.a.b.c --value m", {"u": {"a.b": {"c": "u"}}}),
        ({"id": "a"}, "--key id --value id --type text", {"a": "a"}),
        ({"id": "a", "b": "AP8="}, "--key id --value b --type bytes", {"a": "AP8="}),
    ],
)
def test_keys_and_values(store, record, options, expected):
    assert store.load("in.json", json.dumps(record), *options.split()) == expected


BAD_LINES = {
    '{"key": "x", "value": }': "invalid JSON",
    '{"key": "x", "value": "cut': "invalid JSON",
    '{"key": "x", "value":': "invalid JSON",
    '{"key": "x", "value": [1,': "invalid JSON",
    '{"key": "x"} trailing': "more text follows",
    "garbage": "invalid JSON",
    "[1, 2]": "expected an object",
    '{"id": 1, "name": 2}': 'no field "key"; the record has "id", "name"',
    '{"key": "x", "key": "y"}': "ambiguous",
    '{"key": 1.0}': "a string or an integer",
    '{"key": null}': "a string or an integer",
    '{"key": ""}': "1 to 8192",
    '{"key": "' + "k" * 8193 + '"}': "1 to 8192",
    '{"key": "x", "n": NaN}': "invalid JSON",
    '{"key": "x", "deep": ' + "[" * 256 + "]" * 256 + "}": "nested too deeply",
}


@pytest.mark.parametrize("line", BAD_LINES, ids=lambda line: line[:30])
def test_a_bad_line_is_named_or_skipped_alone(store, line):
    text = f'{{"key":"a","value":1}}\n\n{line}\n{{"key":"b","value":2}}\n{{"key":"c","value":3}}\n'
    message = store.refuses_file("in.jsonl", text)
    assert "in.jsonl, line 3: " in message
    assert BAD_LINES[line] in message
    result = store.run("import", store.folder / "in.jsonl", "--skip-bad")
    assert "skipped 1 bad record" in result.stdout
    assert "line 3" in result.stderr
    assert store.contents() == {"a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ('[{"key":"a"},\n{"key":"b"}', "--skip-bad", "line 2: invalid JSON: the file ends"),
        ('[{"key":"a"},{"key":"b', "--skip-bad", "element 2: invalid JSON: it ends early"),
        ('[{"key":"a"} {"key":"b"}]', "", "expected ',' or ']'"),
        ('[{"key":"a"},]', "", "element 2: invalid JSON: a comma too many"),
        ('[{"key":"a"},5]', "", "line 1, element 2: expected an object"),
        ('{"a.b":"x","a":{"b":"y"}}', "--key a.b", "ambiguous"),
        ('{"a":{"c":1}}', "--key a.b", '"a" has "c"'),
        ('{"key":"a","n":1}', "--type text", "--value"),
        ('{"key":"a","value":"?"}', "--type bytes", "base64"),
        ('{"key":""}', "--hash-keys", "1 to 8192"),
        ('{"id":1}\n{"id":2}', "--skip-bad", "every record is bad"),
        ('{"key":"a"}', "--plain", "dynamodb"),
        (b'{"key":"caf\xe9"}', "", "line 1: invalid JSON"),
        ('{"key":"a"}'.encode("utf-16"), "", "save it as UTF-8"),
    ],
)
def test_refusals_name_the_cause(store, text, options, cause):
    assert cause in store.refuses_file("in.json", text, *options.split())


@pytest.mark.parametrize("end", ["\r", "\r\n", "\n  "])
def test_skipping_a_line_loses_none_of_the_others(store, end):
    lines = ["", '{"key":"a"}', "garbage", '{"key":"b"}', '{"key":"cut', '{"key":"c"}']
    assert set(store.load("in.jsonl", end.join(lines), "--skip-bad")) == {"a", "b", "c"}


def test_the_first_bad_record_is_reported_whichever_thread_meets_it(store):
    lines = [json.dumps({"key": str(n), "value": "v" * 100}) for n in range(60_000)]
    lines[20_000::2_000] = ["{}"] * 20
    assert "line 20001:" in store.refuses_file("in.jsonl", "\n".join(lines), "--threads", 8)


def test_duplicates(store):
    first = store.file("1.jsonl", '{"key":"a","value":1}\n{"key":"a","value":1}\n')
    second = store.file("2.jsonl", '\n\n{"key":"a","value":2}\n')
    message = store.refuses("import", first, second)
    assert "2.jsonl, line 3: " in message
    assert "1.jsonl, line " in message
    store.run("import", first)
    assert store.contents() == {"a": 1}
    store.run("import", first, second, "--on-duplicate", "last")
    assert store.contents() == {"a": 2}


def test_records_past_the_limits(store):
    assert "the limit is 67108864" in store.refuses_file(
        "big.jsonl", b'{"key":"a","value":"' + b"v" * (64 << 20) + b'"}'
    )
    assert "line 1: the record does not end" in store.refuses("import", "/dev/zero")
