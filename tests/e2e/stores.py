"""One interface to a store, whether commands open it (--data) or a server holds it (--url)."""

import base64
import json
import random
import subprocess

import harness


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


class Store:
    def __init__(self, folder, server=None):
        self.folder = folder
        self.data = server.data if server else folder / "store"
        self.where = ["--url", server.url] if server else ["--data", self.data]

    def run(self, *arguments, **options):
        return harness.run(*self.where, *arguments, **options)

    def spawn(self, *arguments, env=None, **options):
        command = [harness.BINARY, *map(str, [*self.where, *arguments])]
        return subprocess.Popen(command, env=harness.environment(env), **options)

    def refuses(self, *arguments, **options):
        """The message of a command that must fail."""
        result = self.run(*arguments, status=1, **options)
        assert not result.stdout
        return result.stderr

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def put(self, values, *options):
        return self.run("import", "-", *options, stdin=as_lines(values))

    def tables(self):
        listed = json.loads(self.run("table", "list", "--json").stdout)["tables"]
        return {table["name"]: table for table in listed}

    def export_lines(self, table="default"):
        return sorted(self.run("export", "--table", table).stdout.split("\n")[:-1])

    def contents(self, table="default"):
        return {line["key"]: line["value"] for line in map(json.loads, self.export_lines(table))}

    def bytes_contents(self, table="default"):
        return {key: base64.b64decode(value) for key, value in self.contents(table).items()}

    def load(self, name, content, *options):
        """Imports a file, and returns what the table then holds."""
        self.run("import", self.file(name, content), *options)
        return self.contents()

    def refuses_file(self, name, content, *options):
        """The message of an import that must fail and create nothing."""
        message = self.refuses("import", self.file(name, content), *options)
        assert self.tables() == {}
        return message


def as_lines(values):
    return json_lines({"key": key, "value": value} for key, value in values.items())


def large_values(mebibytes, seed=0):
    """Text values of 64 KiB that differ everywhere."""
    generator = random.Random(seed)
    return {f"k{index}": generator.randbytes(32 * 1024).hex() for index in range(mebibytes * 16)}
