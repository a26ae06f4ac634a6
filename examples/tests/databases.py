"""Throwaway databases on the servers in MYSQL_URL and DATABASE_URL, with the SQL that SAGADESK_BIN prints."""

import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote, urlsplit

import psycopg
import pymysql
from psycopg.conninfo import make_conninfo

SAGADESK = os.environ.get("SAGADESK_BIN", "sagadesk")

Rows = list[tuple[Any, ...]]


def required(variable: str) -> str:
    if variable not in os.environ:
        raise RuntimeError(f"{variable} is not set. Set it to the URL of a scratch server, or use ./run test.")
    return os.environ[variable]


def sagadesk_sql(*flags: str) -> str:
    return subprocess.check_output([SAGADESK, "sql", *flags], encoding="utf-8")


@dataclass(frozen=True)
class MySql:
    """A database of MySQL or MariaDB, and the account to reach it with."""

    host: str
    port: int
    user: str
    password: str
    database: str

    def connect(self, *, autocommit: bool = False, client_flag: int = 0) -> "pymysql.Connection[Any]":
        return pymysql.connect(
            host=self.host,
            port=self.port,
            user=self.user,
            password=self.password,
            database=self.database,
            autocommit=autocommit,
            client_flag=client_flag,
        )

    def query(self, sql: str, *values: object) -> Rows:
        with self.connect(autocommit=True) as db, db.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall())

    def install(self, before: str = "") -> None:
        """Does what `sagadesk sql --mysql | mysql DATABASE` does."""
        client = shutil.which("mysql") or "mariadb"
        account = ["--protocol=tcp", f"-h{self.host}", f"-P{self.port}", f"-u{self.user}"]
        applied = subprocess.run(
            [client, "--no-defaults", *account, self.database],
            input=before + sagadesk_sql("--mysql"),
            encoding="utf-8",
            env=os.environ | {"MYSQL_PWD": self.password},
            stderr=subprocess.PIPE,
            timeout=60,
        )
        if applied.returncode != 0:
            raise RuntimeError(f"The SQL did not apply: {applied.stderr}")


def mysql_server() -> MySql:
    url = urlsplit(required("MYSQL_URL"))
    user, password = unquote(url.username or "root"), unquote(url.password or "")
    return MySql(url.hostname or "127.0.0.1", url.port or 3306, user, password, url.path.lstrip("/"))


@contextmanager
def mysql_database() -> Iterator[MySql]:
    """An empty database whose default character set is latin1, as a user who has rights on nothing else."""
    server = mysql_server()
    name = f"example{uuid.uuid4().hex[:16]}"
    server.query(f"create database {name} character set latin1")
    server.query(f"create user {name}")
    try:
        server.query(f"grant all on {name}.* to {name}")
        yield replace(server, user=name, password="", database=name)
    finally:
        server.query(f"drop database {name}")
        server.query(f"drop user {name}")


@contextmanager
def postgres_database() -> Iterator[str]:
    """The connection string of an empty database."""
    server = required("DATABASE_URL")
    name = f"example{uuid.uuid4().hex[:16]}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"create database {name}")
        try:
            yield make_conninfo(server, dbname=name)
        finally:
            admin.execute(f"drop database {name} with (force)")
