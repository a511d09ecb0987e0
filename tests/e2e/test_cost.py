"""cobble cost, against sums that were worked out apart from it."""

import json

import pytest

from harness import run

SECONDS = 730 * 3600


def cost(*options):
    return json.loads(run("cost", "--json", *options).stdout)


def test_dynamodb_charges_each_item_by_started_units():
    bill = cost("--reads", 1000, "--keys", 10, "--writes", 2, "--data-size", "100GiB")["dynamodb"]
    reads, writes = 10_000 * 6.5, 2 * 49
    assert bill["on demand"] == pytest.approx((reads * 0.125 + writes * 0.625) * SECONDS / 1e6 + 25)
    assert bill["provisioned"] == pytest.approx(
        (reads * 0.00013 + writes * 0.00065) * 730 / 0.7 + 25, abs=0.01
    )


@pytest.mark.parametrize(
    ("options", "bound"),
    [
        (["--reads", 1, "--data-size", "1GB"], "the replicas"),
        (["--reads", 1, "--data-size", "100TB"], "disk space"),
        (["--reads", 1e5], "the network"),
        (["--reads", 1e7, "--value-size", 10, "--data-size", "1GB"], "the processors"),
    ],
)
def test_nodes_are_sized_by_their_scarcest_resource(options, bound):
    assert cost(*options)["bound"] == bound


def test_it_says_which_is_cheaper_and_takes_other_prices():
    assert run("cost", "--reads", 1, "--writes", 0).stdout.count("DynamoDB is cheaper") == 3
    assert "Cobble saves" in run("cost").stdout
    assert cost("--price", "postgres=7", "--price", "node-discount=100%")["cobble"] == cost()[
        "cobble"
    ] | {"PostgreSQL": 7, "nodes": 0}
    assert "2026" in run("cost", "--list-prices").stdout
    assert "--list-prices" in run("cost", "--price", "gold=1", status=2).stderr
