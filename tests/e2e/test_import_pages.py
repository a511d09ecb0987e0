"""Importing pages and passages, and exporting them."""

import csv
import gzip
import json
import math
import random
import struct

import pytest

from pages import chosen, f32, page_of, random_vector, select

PASSAGES = ["--key", "doc", "--text", "body"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def npy(rows, descr="<f4", shape=None, fortran=False):
    header = repr(
        {"descr": descr, "fortran_order": fortran, "shape": shape or (len(rows), len(rows[0]))}
    )
    code = descr[0].replace("|", "<") + {"f2": "e", "f4": "f", "f8": "d"}.get(descr[1:], "b")
    data = b"".join(struct.pack(code, value) for row in rows for value in row)
    return b"\x93NUMPY\1\0" + struct.pack("<H", 118) + header.ljust(117).encode() + b"\n" + data


@pytest.fixture
def load(cobble, tmp_path):
    """Imports a text, and returns the table's pages, or with status=1 the error."""

    def run(text, *options, status=0, table="default"):
        place = ["--data", tmp_path / "data", "--table", table]
        result = cobble("import", "-", *place, *options, stdin=text, status=status)
        if status != 0:
            return result.stderr
        exported = map(json.loads, cobble("export", *place).stdout.splitlines())
        return {record["key"]: record["value"] for record in exported}

    return run


def field(page, name):
    return [passage[name] for passage in page["passages"]]


def test_a_page_a_line(server):
    pages = [page_of([1, 0], [0, 1], url="https://a"), page_of(url="https://b", metadata={"n": 1})]
    server.cli("import", "-", "--type", "pages", "--key", "url", "--hash-keys", stdin=lines(pages))
    request = {"urls": ["https://a", "https://b"]}
    assert [each["value"] for each in server.post("/batch_get", request).ok()["results"]] == pages
    assert chosen(server.post("/select", request | {"vector": [0, 1]})) == [[1, 0], []]


def test_a_page_of_another_model_is_a_bad_record(load):
    padding = "x" * 400_000  # So that some chunks begin with a bad page.
    pages = [page_of([1] * (2 + n % 2), key=str(n), padding=padding) for n in range(12)]
    error = load(lines(pages), "--type", "pages", status=1)
    assert "line 2" in error
    assert "3 dimensions here, and 2" in error
    assert set(load(lines(pages), "--type", "pages", "--skip-bad")) == set("02468") | {"10"}


@pytest.mark.parametrize("vector_type", ["f32", "f16", "int8"])
def test_an_export_reproduces_the_table(server, vector_type):
    generator = random.Random(1)
    scales = [1, 1e-3, 1e4] + ([] if vector_type == "f16" else [1e37, 1e-43])
    vectors = [random_vector(generator, 4, scale) for scale in scales for _ in range(200)]
    vectors += [[0, -0.0, 0, 0], [2, 2**-10, 0, 0], [-128, 127, 3, 0]]
    pages = [page_of(*vectors, key="a", title="é"), page_of([0.3], name="e5", key="b")]
    server.cli("import", "-", "--vector-type", vector_type, stdin=lines(pages))
    exported = server.cli("export").stdout
    server.cli("import", "-", "--table", "copy", stdin=exported)
    for path in "/tables/{}/keys/a", "/tables/{}/keys/b":
        assert server.get(path.format("copy")).body == server.get(path.format("default")).body
    options = [server.get(f"/tables/{name}").ok()["options"] for name in ("default", "copy")]
    assert options[0] == options[1]
    returned = field(server.read(["a"])["a"], "vector")
    assert returned[-1] == vectors[-1]
    if vector_type == "f32":
        assert [[f32(value) for value in vector] for vector in returned] == vectors


def test_passages_are_grouped_and_keep_their_fields(load):
    records = [
        {"doc": 7, "body": "one", "m": {"v": [1, 2], "page": 4}},
        {"doc": "b", "body": "two", "m": {"v": [3, 4]}},
        {"body": "three", "n": [1], "m": {"v": "[5, 6]"}, "doc": 7},
    ]
    one = {"text": "one", "m": {"page": 4}, "vectors": {"e5": [1, 2]}}
    assert load(lines(records), *PASSAGES, "--vector", "m.v", "--embedding", "e5") == {
        "7": {"doc": 7, "passages": [one, {"text": "three", "n": [1], "vectors": {"e5": [5, 6]}}]},
        "b": {"doc": "b", "passages": [{"text": "two", "vectors": {"e5": [3, 4]}}]},
    }


@pytest.mark.parametrize(
    "ordered",
    [
        [-2, -1, 0.25, 0.5, 3, 10, 2**60, 2**60 + 1],
        ["a_2", "a_10", "a_010x", "b_1"],
        ["1.9", "1.10", "2"],
    ],
)
def test_order_is_natural(load, ordered):
    records = [{"doc": "a", "body": "", "at": at} for at in reversed(ordered)]
    assert field(load(lines(records), *PASSAGES, "--order", "at")["a"], "at") == ordered


def test_cells_are_ordered_as_numbers_unless_that_is_ambiguous(load):
    options = ["--format", "csv", *PASSAGES, "--order", "at"]
    pages = load("doc,body,at\na,,10.0\na,,-3\na,,9.0\n", *options)
    assert field(pages["a"], "at") == ["-3", "9.0", "10.0"]
    assert "ambiguous" in load("doc,body,at\na,,1.9\na,,1.10\n", *options, status=1)
    assert "spreadsheet error" in load("doc,body,at\na,,1\na,,#N/A\n", *options, status=1)


def test_scattered_passages_beyond_the_sort_buffer(server, tmp_path):
    source = tmp_path / "passages.jsonl"
    with source.open("w") as file:
        for n in range(15_000):
            file.write(f'{{"doc":{n % 500},"body":"{"x" * 10_000}","n":{n},"vector":[{n},1]}}\n')
    result = server.cli("import", source, *PASSAGES)
    assert "15000 passages as 500 pages" in result.stdout
    for key, page in server.read(["0", "77", "499"]).items():
        assert field(page, "n") == list(range(int(key), 15_000, 500))
        assert field(page, "vector") == [[n, 1] for n in field(page, "n")]
    assert chosen(select(server, ["3"], [1, 0], metric="dot")) == [[29, 28, 27]]


@pytest.mark.parametrize("descr", ["<f4", "<f8", "<f2", ">f4", "|i1"])
def test_vectors_from_npy(load, tmp_path, descr):
    rows = [[1, -2], [3, 4], [5, 6]]
    (tmp_path / "v.npy.gz").write_bytes(gzip.compress(npy(rows, descr)))
    text = lines({"doc": doc, "body": ""} for doc in "aba")
    pages = load(text, *PASSAGES, "--vectors", tmp_path / "v.npy.gz")
    assert [field(pages[doc], "vector") for doc in "ab"] == [[rows[0], rows[2]], [rows[1]]]


def test_a_skipped_record_takes_its_row_with_it(load, tmp_path):
    records = [{"doc": "a", "body": "x" * 5000, "n": n} for n in range(1000)]
    rows = [[n] for n in range(1000)]
    del records[3]["body"], records[700]["doc"]
    rows[500] = [math.nan]
    (tmp_path / "v.npy").write_bytes(npy(rows))
    page = load(lines(records), *PASSAGES, "--vectors", tmp_path / "v.npy", "--skip-bad")["a"]
    assert field(page, "vector") == [[n] for n in range(1000) if n not in (3, 500, 700)]
    assert field(page, "vector") == [[n] for n in field(page, "n")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy([[1]]), "1 rows, but the sources have 2 records"),
        (npy([[1]] * 3), "3 rows, but the sources have 2 records"),
        (npy([[1]] * 2)[:-1], "cut short"),
        (npy([[1]] * 2) * 2, "goes on after"),
        (npy([[1]] * 2, shape=(2,)), "(2,)"),
        (npy([[1]] * 2, fortran=True), "ascontiguousarray"),
        (npy([[1]] * 2, descr="<i8"), "<i8"),
        (npy([[1], [math.inf]], descr="<f2"), "line 2: row 1 of"),
        (npy([[1], [1e39]], descr="<f8"), "f32 holds at most"),
        (b"PK\3\4", ".npz"),
    ],
)
def test_a_wrong_npy_is_named(load, tmp_path, content, words):
    (tmp_path / "v.npy").write_bytes(content)
    text = lines([{"doc": "a", "body": ""}] * 2)
    assert words in load(text, *PASSAGES, "--vectors", tmp_path / "v.npy", status=1)


def test_a_csv_cell_holds_a_list(load, tmp_path):
    cells = ["[1, -0.5]", "(1.0,-5e-1)", "{1,-0.5}", "[ 1.  -0.5]", "[ 1.e+00\n -5.e-01 ]"]
    source = tmp_path / "passages.csv"
    with source.open("w", newline="") as file:
        csv.writer(file).writerows(
            [["Doc", "Body", "Vector", "n"], *(["a", "x,y", c, 1] for c in cells)]
        )
    passage = {"text": "x,y", "n": "1", "vector": [1, -0.5]}
    pages = load(source.read_text(), "--format", "csv", *PASSAGES)
    assert pages == {"a": {"Doc": "a", "passages": [passage] * len(cells)}}
    for cell, words in [
        ("[1 2 ... 9]", "tolist()"),
        ("[0,5 0,25]", "expected ','"),
        ("0,5", "in brackets"),
        ("[1, nan]", "not a finite number"),
    ]:
        text = f'doc,body,vector\na,x,"{cell}"\n'
        assert words in load(text, "--format", "csv", *PASSAGES, status=1)


def test_a_csv_cell_holds_a_page(load):
    text = 'key,page\na,"{""passages"":[{""text"":""x""}]}"\n'
    pages = load(text, "--format", "csv", "--type", "pages", "--value", "page")
    assert pages == {"a": {"passages": [{"text": "x"}]}}


def test_dynamodb_items_become_pages(load):
    passage = {"M": {"text": {"S": "x"}, "vector": {"L": [{"N": "0.5"}, {"N": "-2"}]}}}
    text = lines([{"Item": {"id": {"S": "a"}, "passages": {"L": [passage]}}}])
    pages = load(text, "--format", "dynamodb", "--key", "id", "--plain", "--type", "pages")
    assert pages == {"a": {"id": "a", "passages": [{"text": "x", "vector": [0.5, -2]}]}}


@pytest.mark.parametrize(
    ("second", "options", "words"),
    [
        ({"vector": [1, 2]}, PASSAGES, "line 2: the vector: it has 2 dimensions"),
        ({"vector": None}, PASSAGES, 'line 2: page "a": some of its passages'),
        ({"vector": None}, [*PASSAGES, "--vector", "vector"], "line 2"),
        ({"vector": [1e5]}, [*PASSAGES, "--vector-type", "f16"], "line 2: the vector: element 0"),
        ({"text": ""}, PASSAGES, '"text" cannot be one of the other fields'),
        ({}, [*PASSAGES, "--type", "json"], "need --type pages"),
        ({}, [*PASSAGES, "--order", "at"], 'no field "at"'),
        ({}, ["--key", "doc", "--type", "pages"], "name its field with --text"),
    ],
)
def test_bad_passages_are_named(load, second, options, words):
    first = {"doc": "a", "body": "", "vector": [1]}
    assert words in load(lines([first, first | second]), *options, status=1)
