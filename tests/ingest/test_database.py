import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests import servers
from tests.servers import eventually

NOON = "2026-05-01 12:00:00+00"


@pytest.fixture(scope="module")
def port():
    pytest.importorskip("psycopg", reason="needs the 'sql' extra")
    with servers.postgres() as port:
        yield port


def connect(port, **options):
    import psycopg

    def attempt():
        with suppress(psycopg.OperationalError):
            return psycopg.connect(
                f"postgresql://triage:{servers.PASSWORD}@127.0.0.1:{port}/postgres", **options
            )

    return eventually(attempt)


@pytest.fixture
def database(cli, port, monkeypatch):
    monkeypatch.setenv("TRIAGE_DATABASE_PASSWORD", servers.PASSWORD)
    cli.settings(
        f"""[input.database]
        url = "postgresql://triage@127.0.0.1:{port}/postgres"
        query = "SELECT id, body::text AS text, at FROM posts WHERE body NOT LIKE ':x%';"
        cursor = "at"
        """
    )
    with connect(port, autocommit=True) as connection:
        connection.execute(
            "DROP TABLE IF EXISTS posts; CREATE TABLE posts (id int, body text, at timestamptz)"
        )
        connection.execute(
            f"INSERT INTO posts SELECT n, '文章 ' || n, "
            f"'{NOON}'::timestamptz - (n - 1) * interval '1 hour' "
            "FROM generate_series(1, 5000) n"
        )
        yield connection


@pytest.mark.slow
@pytest.mark.xdist_group("postgres")
def test_each_run_takes_only_new_and_edited_rows_and_misses_none(cli, database, port):
    def scored():
        run = cli("score")
        return sorted(cli.table("scores", run).article_id) if run["run_id"] else None

    with connect(port) as slow:
        slow.execute("INSERT INTO posts VALUES (-1, 'commits late', '2026-05-01 11:55+00')")
        assert len(scored()) == 5000
        assert scored() is None
    database.execute(
        f"INSERT INTO posts VALUES (-2, 'same time', '{NOON}'), (-3, 'misdated', '2999-01-01')"
    )
    database.execute("UPDATE posts SET body = 'edited', at = '2026-05-02' WHERE id = 4000")
    assert scored() == ["-1", "-2", "-3", "4000"]
    assert cli.table("runs").unchanged.tolist() == [0, 1]
    database.execute("INSERT INTO posts VALUES (-4, 'after the misdated one', now())")
    assert scored() == ["-4"]
    assert not [
        p for p in Path("workspace").rglob("*.*") if servers.PASSWORD.encode() in p.read_bytes()
    ]


@pytest.mark.slow
@pytest.mark.xdist_group("postgres")
@pytest.mark.parametrize(
    "cursor",
    [
        "at",
        "at AT TIME ZONE 'Etc/GMT+12'",
        "at AT TIME ZONE 'Asia/Shanghai'",
        "(at AT TIME ZONE 'America/New_York')::date",
        "(at AT TIME ZONE 'America/New_York')::text",
        "CASE WHEN at > now() THEN 'NaN' ELSE extract(epoch FROM at) END",
    ],
)
def test_a_row_dated_ahead_hides_no_later_row_in_any_time_zone(cli, database, cursor):
    query = f"SELECT id, body AS text, 'infinity'::date AS unused, {cursor} AS \"AT\" FROM posts"
    arguments = "score", "--set", f"input.database.query={query} WHERE id < 3"
    database.execute(
        """INSERT INTO posts VALUES
        (-1, 'soon', now() + interval '2 hours'), (-2, 'next week', now() + interval '7 days')"""
    )
    assert cli(*arguments)["scored"] == 4
    assert cli(*arguments)["run_id"] is None
    database.execute("INSERT INTO posts VALUES (-3, 'now', now())")
    assert cli.table("scores", cli(*arguments)).article_id.tolist() == ["-3"]


@pytest.mark.slow
@pytest.mark.xdist_group("postgres")
def test_mistakes_are_named_and_passwords_are_not(cli, database, monkeypatch):
    assert '"nope" does not exist' in cli.refusal(
        "score", "--set", "input.database.query=SELECT * FROM nope"
    )
    for columns in ("id, gen_random_uuid() AS at", "id, body AS at", "id"):
        query = f"input.database.query=SELECT {columns}, body AS text FROM posts"
        assert "input.database.cursor" in cli.refusal("score", "--set", query)
    error = cli.refusal("score", "--set", "input.database.url=postgresql://a:hunter2@127.0.0.1/b")
    monkeypatch.setenv("TRIAGE_DATABASE_PASSWORD", "hunter2")
    error += cli.refusal("score")
    assert "holds a password" in error
    assert "password authentication failed" in error
    assert "$TRIAGE_DATABASE_PASSWORD" in error.splitlines()[-1]
    assert "hunter2" not in error


@pytest.mark.parametrize(
    "arguments",
    [
        ["score", "store://key:hunter2/x@127.0.0.1/in"],
        ["run", "--set", "input.articles=store://key:x/hunter2@127.0.0.1/in"],
        ["run", "--set", "input.database={url='x://a:x/hunter2@127.0.0.1', query='q', cursor='c'}"],
        ["run", "--set", "input.database={url='x:///b?password=hunter2', query='q', cursor='c'}"],
    ],
)
def test_a_password_in_a_url_is_refused_and_not_shown(cli, arguments):
    error = cli.refusal(*arguments)
    assert "holds a password" in error
    assert "hunter2" not in error


def test_a_missing_driver_names_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    cli.settings('[input.database]\nurl = "postgresql://a@127.0.0.1/b"\nquery = "q"\ncursor = "c"')
    assert "pip install '.[sql]'" in cli.refusal("score")


def test_an_sqlite_path_starts_at_the_settings_file_and_is_never_created(cli):
    pytest.importorskip("sqlalchemy", reason="needs the 'sql' extra")
    Path("site").mkdir()
    Path("site/triage.toml").write_text(
        """workspace = "../workspace"
        input.database = { url = "sqlite:///a.db", query = "SELECT * FROM t", cursor = "id" }"""
    )
    assert "no database at" in cli.refusal("score", "--config", "site/triage.toml")
    assert not list(Path().rglob("*.db"))
    with closing(sqlite3.connect("site/a.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 1 AS id, 'buy now' AS text")
    assert cli("score", "--config", "site/triage.toml")["scored"] == 1


@pytest.mark.slow
@pytest.mark.xdist_group("postgres")
def test_binary_ids_infinite_times_and_text_of_no_encoding(cli, database, port):
    import psycopg

    database.execute("CREATE DATABASE old ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    url = f"postgresql://triage:{servers.PASSWORD}@127.0.0.1:{port}/old"
    with psycopg.connect(url, client_encoding="latin1") as old:
        old.execute("CREATE TABLE posts (id bytea, text text, at timestamptz)")
        rows = [(b"\xfe", "文章".encode(), "-infinity"), (b"\xff", b"plain", "infinity")]
        for key, text, at in [*rows, (b"a", b"caf\xe9", NOON)]:
            old.execute("INSERT INTO posts VALUES (%s, %s, %s)", (key, text.decode("latin1"), at))
    cli.settings(
        f"""[input.database]
        url = "postgresql://triage@127.0.0.1:{port}/old"
        query = "SELECT * FROM posts WHERE text != '广告'"
        cursor = "at"
        """
    )
    assert cli("score")["rejected_by_reason"] == {"invalid encoding": 1}
    found = cli.table("audit")
    assert dict(zip(found.article_id, found.text, strict=True)) == {"fe": "文章", "ff": "plain"}
    assert cli("score")["scored"] == 0
