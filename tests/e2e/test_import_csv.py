"""The csv and tsv formats."""

import csv
import io
import random

import pytest

CLEAN = 'id,Full name,note\n1,Ann,"a, b; ""c""\nd"\n2,,5" disk\n'
ROWS = {
    "1": {"id": "1", "Full name": "Ann", "note": 'a, b; "c"\nd'},
    "2": {"id": "2", "Full name": "", "note": '5" disk'},
}


def with_delimiter(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"a{delimiter} b", "a, b")


SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r").replace("\rd", "\nd"),
    "blank rows": "\n" + CLEAN.replace("\n2", "\n\n,,\n \n2") + ",,\n\n",
    "no final newline": CLEAN[:-1],
    "semicolons": with_delimiter(";"),
    "tabs": with_delimiter("\t"),
    "bars": with_delimiter("|"),
    "Excel's hint": "sep=;\n" + with_delimiter(";"),
    "title": 'People, as of May\n"Unclosed\n\n' + CLEAN,
    "title in a sheet": "ID,,\n,,\n" + CLEAN,
    "spaces in the header": CLEAN.replace("id,Full name,note", " id ,Full name ,note"),
    "spaces after commas": with_delimiter(", "),
    "empty last column": 'id,Full name,note,\n1,Ann,"a, b; ""c""\nd",\n2,,5" disk\n',
    "all quoted": '"id","Full name","note"\n"1","Ann","a, b; ""c""\nd"\n"2","","5"" disk"\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(store, form):
    assert store.load("people.CSV", SAVED[form], "--key", "id") == ROWS


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("a.csv", CLEAN, "--key ID --value full_name", {"1": "Ann", "2": ""}),
        ("a.csv", "id,ID\na,b\n", "--key ID --value id", {"b": "a"}),
        ("a.csv", "key,v\na, 007 \nb,[1]\n", "--value v", {"a": " 007 ", "b": "[1]"}),
        ("a.csv", "key,v\na,é\n", "--value v --type text", {"a": "é"}),
        ("a.csv", b"key,v\na,\xff\n", "--value v --type bytes", {"a": "/w=="}),
        ("a.csv", "key\na\nkey\n", "", {"a": {"key": "a"}, "key": {"key": "key"}}),
        ("a.csv", ",key\n0,a\n", "", {"a": {"column 1": "0", "key": "a"}}),
        ("a.csv", "key,v\n", "", {}),
        ("a.tsv", 'key\tv\na,b\t{"n":1}\nc\t\n', "--value v", {"a,b": '{"n":1}', "c": ""}),
        ("a.tsv", "key;v\na;b\n", "--value v", {"a": "b"}),
        ("a.txt", "key,v\na,b\n", "--format csv --value v", {"a": "b"}),
    ],
)
def test_keys_and_values(store, name, text, options, expected):
    assert store.load(name, text, *options.split()) == expected


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_whatever_a_csv_writer_writes_comes_back(store, delimiter):
    chance = random.Random(delimiter)
    rows = [
        {"key": str(number)}
        | {name: "".join(chance.choices('ab é,;\t"\n\\', k=chance.randrange(40))) for name in "xy"}
        for number in range(25_000)
    ]
    rows[7]["x"] = 'a long "cell"\n' * 200_000
    text = io.StringIO()
    writer = csv.DictWriter(text, ["x", "key", "y"], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    assert store.load("a.csv", text.getvalue()) == {row["key"]: row for row in rows}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"x", "the row has 1 cell"),
        (b"x,1,5", "needs quotes"),
        (b'x,"open', "never closes"),
        (b'x,"a"b', "text follows the closing quote"),
        (b"x,caf\xe9", "not UTF-8"),
        (b",1", "1 to 8192"),
        (b"key,v", "repeats the header"),
    ],
)
def test_a_bad_row_is_named_or_skipped_alone(store, row, cause):
    text = b'key,v\na,"1\n1"\n' + row + b"\nb,2\n"
    message = store.refuses_file("a.csv", text)
    assert "a.csv, line 4: " in message
    assert cause in message
    assert store.load("a.csv", text, "--skip-bad", "--value", "v") == {"a": "1\n1", "b": "2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Title\nid;name\n1;Ann\n",
            'line 2: there is no column "key"; choose --key from "id", "name"',
        ),
        ("Key,KEY\n1,2\n", "ambiguous"),
        ("key,a,a\n1,2,3\n", 'two columns are called "a"'),
        ("id,word\n1,lock\n2,key\n3,door\n", "ambiguous whether it is the header"),
        ("word\nlock\nkey\ndoor\n", "ambiguous whether it is the header"),
    ],
)
def test_a_doubtful_header_is_refused(store, text, cause):
    assert cause in store.refuses_file("a.csv", text)
