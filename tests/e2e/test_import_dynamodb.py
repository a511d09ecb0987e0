"""Full and incremental exports of DynamoDB."""

import base64
import gzip
import hashlib
import json

import pytest

from stores import json_lines

ALL_TYPES = {
    "id": {"S": "a"},
    "n": {"N": "1.50"},
    "b": {"B": "AP8="},
    "yes": {"BOOL": True},
    "nothing": {"NULL": True},
    "ss": {"SS": ["x", "y"]},
    "ns": {"NS": ["-2", "+.5"]},
    "bs": {"BS": ["AA=="]},
    "list": {"L": [{"L": []}, {"M": {}}]},
    "map": {"M": {"S": {"S": "é\n"}}},
}


def md5(data):
    return base64.b64encode(hashlib.md5(data).digest()).decode()


def write_export(store, name, files, **summary):
    """Lays out an export as DynamoDB does, and returns its directory."""
    folder = f"prefix/AWSDynamoDB/{name}"
    data = "prefix/AWSDynamoDB/data" if "exportFromTime" in summary else f"{folder}/data"
    listed = []
    for number, lines in enumerate(files):
        key = f"{data}/{name}-{number}.json.gz"
        content = gzip.compress(json_lines(lines).encode()) if lines else b""
        store.file(key, content)
        listed.append({"itemCount": len(lines), "md5Checksum": md5(content), "dataFileS3Key": key})
    usual = {"tableArn": "t", "itemCount": sum(map(len, files)), "outputFormat": "DYNAMODB_JSON"}
    store.file(f"{folder}/manifest-files.json", json_lines(listed))
    store.file(f"{folder}/manifest-files.md5", md5(json_lines(listed).encode()))
    store.file(f"{folder}/manifest-summary.json", json.dumps(usual | summary))
    return store.file(f"{folder}/_started", "").parent


def full(store, items, name="full", **summary):
    files = [[{"Item": item} for item in items], []]
    return write_export(store, name, files, exportTime="2027-01-01T00:00:00.000Z", **summary)


def incremental(store, name, day, changes):
    lines = [
        {"Metadata": {"WriteTimestampMicros": {"N": "1"}}, "Keys": {"id": {"S": key}}}
        | {"NewImage" if number else "OldImage": item(key, number)}
        for key, number in changes.items()
    ]
    start, end = (f"2027-01-0{each}T00:00:00Z" for each in (day, day + 1))
    return write_export(store, name, [lines], exportFromTime=start, exportToTime=end)


def item(key, number):
    return {"id": {"S": key}, "n": {"N": str(number)}}


@pytest.mark.parametrize("source", ["../..", ".", "manifest-summary.json", "manifest-files.json"])
def test_the_manifest_says_what_to_read(store, source):
    folder = full(store, [ALL_TYPES])
    store.file("prefix/AWSDynamoDB/full/data/unlisted.json.gz", "left over")
    store.run("import", source, "--key", "id", cwd=folder)
    assert store.contents() == {"a": ALL_TYPES}


def test_plain_items(store):
    store.run("import", full(store, [ALL_TYPES]), "--key", "id", "--plain")
    assert store.export_lines() == [
        '{"key":"a","value":{"id":"a","n":1.50,"b":"AP8=","yes":true,"nothing":null,"ss":["x","y"],'
        '"ns":[-2,0.5],"bs":["AA=="],"list":[[],{}],"map":{"S":"é\\n"}}}'
    ]


def test_keys_of_each_type(store):
    parts = [{"S": 'é"'}, {"N": "1.50e2"}, {"B": "aGk="}]
    folder = full(store, [{"pk": part, "s.k": part} for part in parts])
    store.run("import", folder, "--key", "pk")
    assert set(store.contents()) == {'é"', "150", "hi"}
    store.run("import", folder, "--key", "pk", "--sort-key", "s.k", "--table", "sorted")
    assert set(store.contents("sorted")) == {'["é\\"","é\\""]', '["150","150"]', '["aGk=","aGk="]'}


def test_incremental_exports_apply_in_order_of_time(either):
    first = full(either, [item("kept", 1), item("changed", 1), item("deleted", 1)], name="z")
    second = incremental(either, "y", 1, {"changed": 2, "deleted": None, "added": 2})
    third = incremental(either, "x", 2, {"changed": 3})
    options = ["--key", "id", "--value", "n", "--plain"]
    either.run("import", either.folder / "prefix", *options)
    assert either.contents() == {"kept": 1, "changed": 3, "added": 2}
    for folder in (first, second, third):
        either.run("import", ".", *options, "--table", "stepwise", cwd=folder)
    assert either.contents("stepwise") == either.contents()


def test_data_files_without_a_manifest(store):
    data = full(store, [item("a", 1)]) / "data/full-0.json.gz"
    store.run("import", data, "--format", "dynamodb", "--key", "id")
    assert store.contents() == {"a": item("a", 1)}


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def miscount(folder):
    (folder / "manifest-files.md5").unlink()
    edit(folder / "manifest-files.json", '"itemCount": 1', '"itemCount": 2')
    edit(folder / "manifest-summary.json", '"itemCount": 1', '"itemCount": 2')


SWAPPED = gzip.compress(json.dumps({"Item": item("a", 2)}).encode())
DAMAGE = {
    "full-0.json.gz: its MD5": lambda folder: (folder / "data/full-0.json.gz").write_bytes(SWAPPED),
    "full-0.json.gz: No such file": lambda folder: (folder / "data/full-0.json.gz").unlink(),
    "manifest-files.json: its MD5": lambda folder: edit(folder / "manifest-files.json", " ", ""),
    "summary says 5": lambda folder: edit(folder / "manifest-summary.json", ": 1", ": 5"),
    "its manifest lists 2": miscount,
    "unfinished": lambda folder: [path.unlink() for path in folder.glob("manifest*")],
    "DYNAMODB_JSON": lambda folder: edit(folder / "manifest-summary.json", "DYNAMODB_JSON", "ION"),
    "no part of": lambda folder: (folder.parent / "other.jsonl").write_text("{}"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_an_export_that_is_not_whole_is_refused(store, cause):
    DAMAGE[cause](full(store, [item("a", 1)]))
    assert cause in store.refuses("import", store.folder / "prefix", "--key", "id", "--skip-bad")
    assert store.tables() == {}


def test_exports_and_options_that_do_not_fit_together(store):
    first = full(store, [item("a", 1)])
    late = incremental(store, "late", 2, {"a": 3})
    other = full(store, [], name="other", tableArn="u")
    for arguments, cause in [
        ([first], "name it with --key"),
        ([first, "--key", "pk"], '"Item" has "id", "n"'),
        ([full(store, [item("a", 1), item("a", 2)], name="sorted"), "--key", "id"], "--sort-key"),
        ([first, late, "--key", "id"], "leave a gap"),
        ([first, other, "--key", "id"], "different tables"),
        ([first, full(store, [], name="again"), "--key", "id"], "name one full export"),
        ([late, "--key", "id", "--replace"], "needs a full one"),
        ([late, "--key", "id", "--sort-key", "n"], 'the table\'s key is "id"'),
    ]:
        assert cause in store.refuses("import", *arguments)
