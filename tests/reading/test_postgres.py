"""A site's rows in a real PostgreSQL server, which these tests start on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from adbc_driver_postgresql import dbapi

import fedvis_app
from fedvis_app.site.settings import Dataset
from tasks.errors import SpecError
from tasks.reading import ReadOptions, Source, split
from tests.reading.reading import hour, label, number, read, refusal, time

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=Path("/absent")).parent
pytestmark = pytest.mark.skipif(Path("/") == PROGRAMS, reason="needs Debian's package postgresql")

PASSWORD = "test-only"
SCHEMA = f"""
CREATE TYPE ward AS ENUM ('east', 'west');
CREATE DOMAIN dose AS numeric(9, 3);
CREATE TABLE typed (
    "Code" char(5), ward ward, dose dose, cost money, share real, paid bool, id uuid,
    day date, seen timestamptz, starts time, took interval, note text, tags int[]
);
INSERT INTO typed VALUES
    ('007', 'east', 1.230, 2.5, 0.7, true, md5('')::uuid,
     '2020-03-04', '2020-07-01 03:00+00', '08:05', '25 hours', '1,5', '{{1}}'),
    (NULL, NULL, 'NaN', NULL, NULL, NULL, NULL, 'infinity', NULL, NULL, NULL, 'NA', NULL);
CREATE TABLE visits AS SELECT i % 4 AS patient, i AS days FROM generate_series(1, 40) i;
CREATE SCHEMA registry;
CREATE TABLE registry."Pat""ients" AS SELECT i AS id, (ARRAY['f', 'm'])[i % 2 + 1] AS sex
    FROM generate_series(0, 2) i;
CREATE VIEW long_visits AS SELECT * FROM visits WHERE days > 38;
CREATE VIEW many AS SELECT i AS x, repeat('a', 400) AS y FROM generate_series(1, 50000) i;
CREATE VIEW failing AS SELECT 1 / (50000 - x) AS x, y FROM many;
CREATE SEQUENCE counter;
CREATE VIEW writing AS SELECT nextval('counter') AS x;
CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}';
GRANT USAGE ON SCHEMA registry TO reader;
GRANT ALL ON ALL TABLES IN SCHEMA public, registry TO reader;
GRANT ALL ON counter TO reader;
CREATE TABLE secret (x int)
"""


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [PROGRAMS / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--no-sync",
            "-Uowner",
            "--auth-local=trust",
            "--no-locale",
            "-EUTF8",
            "--auth-host=scram-sha-256",
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        try:
            owner = f"host={folder} port={port} user=owner dbname=postgres"
            with dbapi.connect(owner, autocommit=True) as database, database.cursor() as cursor:
                for statement in SCHEMA.split(";"):
                    cursor.execute(statement)
            yield f"postgresql://reader:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (label("code"), "007"),
        (label("ward"), "east"),
        (number("dose"), 1.23),
        (label("dose"), "1.23"),
        (number("cost"), 2.5),
        (number("share"), 0.7),
        (label("paid"), "true"),
        (label("id"), "d41d8cd9-8f00-b204-e980-0998ecf8427e"),
        (time("day"), "2020-03-04 00:00:00"),
        (time("seen"), "2020-07-01 12:00:00"),
        (hour("starts"), "1970-01-01 08:05:00"),
        (number("took"), 90_000),
        (number("note"), 1.5),
        (label("tags"), "{1}"),
    ],
)
def test_each_type(server, column, value):
    assert read("a", column, postgres=server, table="typed", timezone="Asia/Tokyo") == [value, None]


def test_views_and_other_schemas(server):
    for table in ("long_visits", "public.long_visits", "LONG_VISITS"):
        assert read("a", number("days"), postgres=server, table=table) == [39, 40]
    assert read("a", label("sex"), postgres=server, table='registry.Pat"ients') == ["f", "m", "f"]


def test_a_result_of_several_batches_is_read_whole_or_refused(server):
    values = read("a", number(), label("y"), postgres=server, table="many")
    assert [x for x, _ in values] == list(range(1, 50_001))
    assert "division by zero" in refusal(
        "a", number(), label("y"), postgres=server, table="failing"
    )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (None, "table=NAME"),
        ("visit", "Did you mean 'visits'?"),
        ("secret", "has no table 'secret'"),
        ("visits WHERE true", "has no table"),
        ("visits", "table 'visits' has no column 'x'"),
        ("writing", "read-only transaction"),
    ],
)
def test_a_wrong_table_is_refused(server, table, cause):
    assert cause in refusal("a", number(), postgres=server, table=table)


def test_a_failed_login_says_why_and_not_the_password(server):
    for password, cause in [("wrong-word", "authentication failed"), ("wrong%word", "invalid")]:
        message = refusal("a", number(), postgres=server.replace(PASSWORD, password), table="t")
        assert cause in message and "wrong" not in message


def test_a_table_can_be_split(server):
    sites = split(Source("a", ReadOptions(postgres=server, table="visits")), "patient")
    assert read(sites["1"], number("days")) == list(range(1, 41, 4))


CHART = {"type": "bar", "x": "sex", "value": {"sum": "days"}}
JOIN = {"table": 'registry.Pat"ients', "on": "patient", "take": "sex", "columns": {"patient": "id"}}


def test_a_run_joins_two_tables_at_each_site(server):
    settings = {"postgres": server, "table": "visits", "join": JOIN}
    result = fedvis_app.run({"charts": {"days": CHART}}, ["a", "b", "c"], read=settings)
    days = dict(zip(*result["days"].table.values(), strict=True))
    assert days == {"f": 3 * sum(range(2, 41, 2)), "m": 3 * sum(range(1, 41, 4))}


def test_a_sites_data_set_names_the_server_and_a_spec_cannot(server, tmp_path):
    settings = {"path": "visits", "postgres": server, "table": "visits", "join": JOIN}
    source = Dataset.parse(settings, "site.toml").source(tmp_path)
    assert read(source, number("days"), label("sex"))[:3] == [(1, "m"), (2, "f"), (3, None)]
    for key, value in (settings | {"read": settings}).items():
        with pytest.raises(SpecError, match=f"unknown key '{key}'"):
            fedvis_app.run({"charts": {"c": CHART}, key: value}, ["a", "b", "c"])
