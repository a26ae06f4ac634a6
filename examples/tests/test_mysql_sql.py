"""The procedures of `sagadesk sql --mysql`, on the server in MYSQL_URL."""

import json
import time
import unittest
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, ClassVar, TypeVar

import pymysql
from pymysql.constants import CLIENT, ER

from databases import MySql, Rows, mysql_database, mysql_server

T = TypeVar("T")

FINAL = {"sagadesk-final": "true"}
NOTHING_TO_UNDO = {"sagadesk-nothing-to-undo": "true"}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes = b""

    @property
    def problem(self) -> tuple[int, str]:
        return self.status, json.loads(self.body)["code"]

    @property
    def is_still_running(self) -> bool:
        return self.headers.get("retry-after") == "1" and self.problem == (409, "StillRunning")


CREATED = Reply(201, {}, b"made")


class Session:
    """A service's connection. Its handlers write to `effects`."""

    def __init__(self, db: "pymysql.Connection[Any]") -> None:
        self.db = db
        self.id: int = self.query("select connection_id()")[0][0]

    def query(self, sql: str, *values: object) -> Rows:
        with self.db.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall())

    def call(self, procedure: str, *values: object) -> Rows:
        return self.query(f"call sagadesk_{procedure}({', '.join(['%s'] * len(values))})", *values)

    def reply(self, procedure: str, *values: object) -> Reply | None:
        rows = self.call(procedure, *values)
        return Reply(rows[0][0], json.loads(rows[0][1]), rows[0][2]) if rows else None

    def claim(self, key: str | None, request: bytes = b"request") -> Reply | None:
        return self.reply("claim", key, request, None, None, None)

    def claim_about(self, op: str, key: str, forward_key: str | None) -> Reply | None:
        return self.reply(f"claim_{op}", key, forward_key, b"request", None, None, None)

    def complete(self, key: str, reply: Reply = CREATED) -> Reply:
        sent = self.reply("complete", key, reply.status, json.dumps(reply.headers), reply.body)
        assert sent is not None
        return sent

    def handle(self, key: str, effect: str, reply: Reply = CREATED) -> Reply:
        self.query("savepoint handler")
        self.query("insert into effects (name) values (%s)", effect)
        if not 200 <= reply.status <= 299:
            self.query("rollback to savepoint handler")
        return self.complete(key, reply)

    def commit(self, result: T) -> T:
        self.db.commit()
        return result

    def once(self, key: str, reply: Reply = CREATED) -> Reply:
        return self.commit(self.claim(key) or self.handle(key, f"do {key}", reply))

    def undo(self, key: str, forward_key: str, reply: Reply = CREATED) -> Reply:
        return self.commit(self.claim_about("undo", key, forward_key) or self.handle(key, f"undo {forward_key}", reply))

    def confirm(self, key: str, forward_key: str) -> Reply:
        return self.commit(self.claim_about("confirm", key, forward_key) or self.handle(key, f"confirm {forward_key}"))

    def hold(self, key: str, seconds: int | None, kind: str = "seat") -> None:
        assert self.claim(key) is None
        self.call("hold", key, kind, seconds)
        self.commit(self.complete(key))

    def take_lapsed(self) -> str | None:
        rows = self.call("take_lapsed", "seat")
        return rows[0][0] if rows else None

    def sweep(self) -> str | None:
        key = self.take_lapsed()
        if key is not None:
            self.query("insert into effects (name) values (%s)", f"sweep {key}")
        return self.commit(key)

    def first_delivery(self, message_id: str, consumer: str = "points") -> bool:
        return bool(self.call("first_delivery", consumer, message_id, None, None)[0][0])

    def enqueue(self, key: str, payload: str = "{}") -> str:
        return str(self.call("enqueue", "topic", key, payload)[0][0])


class Installing(unittest.TestCase):
    def setUp(self) -> None:
        self.database = self.enterContext(mysql_database())

    def connect(self) -> Session:
        return Session(self.enterContext(self.database.connect()))

    def test_applying_again_keeps_the_rows_and_does_not_hang_on_an_open_transaction(self) -> None:
        self.database.install()
        service = self.connect()
        service.claim("a")
        service.enqueue("k")
        if "MariaDB" in service.query("select version()")[0][0]:
            self.database.install()
        else:
            # MySQL will not replace a procedure that an open transaction has called.
            with self.assertRaisesRegex(RuntimeError, "Lock wait timeout"):
                self.database.install()
        service.commit(service.complete("a"))
        self.database.install()
        self.assertEqual(service.claim("a"), CREATED)
        self.assertEqual(service.query("select `key` from sagadesk_outbox"), [("k",)])

    def test_several_connections_apply_it_at_once(self) -> None:
        with ThreadPoolExecutor() as pool:
            for install in [pool.submit(self.database.install) for _ in range(3)]:
                install.result()
        self.assertIsNone(self.connect().claim("a"))

    def test_the_mode_and_character_set_of_the_installer_do_not_matter(self) -> None:
        self.database.install(before="set names latin1; set sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES';\n")
        service = self.connect()
        reply = Reply(201, {"etag": '"한\\글"'})
        service.claim("a")
        self.assertEqual(service.complete("a", reply), reply)
        with self.assertRaisesRegex(pymysql.DataError, "too long"):
            service.call("hold", "a", "k" * 256, 1)

    def test_times_are_in_utc_and_say_so(self) -> None:
        self.database.install()
        service = self.connect()
        service.query("set time_zone = '+09:00'")
        service.call("claim", "a", b"", None, None, None)
        service.call("claim", "b", b"", None, None, 60)
        service.call("hold", "b", "seat", 30)
        service.enqueue("k")
        [usual, held] = service.query(
            "select created_at, expires_at, held_until from sagadesk_idempotency order by `key`"
        )
        [(enqueued,)] = service.query("select created_at from sagadesk_outbox")
        now = datetime.now(UTC).replace(tzinfo=None)
        for found, seconds in [(usual[0], 0), (usual[1], 14 * 86400), (held[1], 90), (held[2], 30), (enqueued, 0)]:
            self.assertAlmostEqual(found, now + timedelta(seconds=seconds), delta=timedelta(seconds=10))
        comments = service.query(
            "select distinct column_comment from information_schema.columns "
            "where table_schema = database() and column_name in ('created_at', 'expires_at', 'published_at')"
        )
        self.assertEqual(comments, [("UTC",)])


class RepeatableRead(unittest.TestCase):
    isolation = "repeatable read"
    client_flag = 0
    database: ClassVar[MySql]

    @classmethod
    def setUpClass(cls) -> None:
        cls.database = cls.enterClassContext(mysql_database())
        cls.database.install()
        cls.database.query("create table effects (id serial, name varchar(300) character set utf8mb4)")

    def setUp(self) -> None:
        # Empty tables have the widest gaps, so a gap lock cannot go unseen.
        for table in ["effects", "sagadesk_idempotency", "sagadesk_outbox"]:
            self.database.query(f"truncate {table}")
        self.pool = self.enterContext(ThreadPoolExecutor(16))
        self.a, self.b = self.connect(), self.connect()

    def connect(self, *, autocommit: bool = False) -> Session:
        session = Session(self.enterContext(self.database.connect(autocommit=autocommit, client_flag=self.client_flag)))
        session.query(f"set session transaction isolation level {self.isolation}")
        session.query("set session innodb_lock_wait_timeout = 7")
        return session

    def effects(self) -> list[str]:
        return [name for (name,) in self.database.query("select name from effects order by id")]

    def keys(self) -> list[str]:
        return [key.decode() for (key,) in self.database.query("select `key` from sagadesk_idempotency order by 1")]

    def start_waiting(self, *works: Callable[[Session], T]) -> list[Future[T]]:
        """Starts each on a connection of its own, and returns once they all wait for a lock."""
        sessions = [self.connect() for _ in works]
        futures = [self.pool.submit(work, session) for work, session in zip(works, sessions, strict=True)]
        waiting = "select trx_mysql_thread_id from information_schema.innodb_trx where trx_state = 'LOCK WAIT'"
        while not {(session.id,) for session in sessions} <= set(mysql_server().query(waiting)):
            self.assertEqual([future.result() for future in futures if future.done()], [], "it did not wait")
            # InnoDB refreshes that table only when nobody has read it for 0.1 s.
            time.sleep(0.15)
        return futures

    def assert_problem(self, reply: Reply | None, status: int, code: str, *, final: bool = False) -> None:
        assert reply is not None, "the handler was let in"
        self.assertEqual((reply.problem, "sagadesk-final" in reply.headers), ((status, code), final))

    # The receiver

    def test_a_repeat_gets_the_first_reply(self) -> None:
        body = bytes(range(256)) * 1000
        sent = self.a.once("a", Reply(201, {"Location": "/a", "Sagadesk-Final": "true"}, body))
        self.assertEqual(sent, Reply(201, {"location": "/a"}, body))
        self.assertEqual(self.b.once("a"), sent)
        self.assert_problem(self.b.claim("a", b"another request"), 422, "KeyReused")
        self.assertEqual(self.effects(), ["do a"])

    def test_concurrent_duplicates_apply_once(self) -> None:
        sessions = [self.connect() for _ in range(8)]
        keys = [str(uuid.uuid4()) for _ in range(25)]
        for key in keys:
            replies = list(self.pool.map(partial(Session.once, key=key), sessions))
            self.assertEqual([reply for reply in replies if reply != CREATED and not reply.is_still_running], [])
            self.assertIn(CREATED, replies)
        self.assertEqual(self.effects(), [f"do {key}" for key in keys])

    def test_a_duplicate_waits_for_the_first_reply(self) -> None:
        self.a.claim("a")
        [duplicate] = self.start_waiting(lambda session: session.once("a"))
        self.a.commit(self.a.complete("a", Reply(202, {})))
        self.assertEqual(duplicate.result(), Reply(202, {}))

    def test_a_duplicate_and_an_undo_give_up_on_a_slow_call_and_leave_nothing(self) -> None:
        self.a.claim("a")
        started = time.monotonic()
        duplicate = self.pool.submit(self.connect().once, "a")
        self.assertTrue(self.b.undo("u", "a").is_still_running)
        self.assertTrue(duplicate.result().is_still_running)
        self.assertLess(time.monotonic() - started, 6)
        self.assertEqual(self.b.query("select @@innodb_lock_wait_timeout"), [(7,)])
        self.a.commit(self.a.handle("a", "do a"))
        self.assertEqual(self.keys(), ["a"])
        self.assertEqual(self.b.undo("u", "a"), CREATED)

    def test_a_transaction_with_an_older_snapshot_still_sees_the_reply(self) -> None:
        self.b.query("select * from sagadesk_idempotency")
        self.a.once("a")
        reply = self.b.once("a")
        # MariaDB's innodb_snapshot_isolation refuses the read, as PostgreSQL does.
        self.assertTrue(reply == CREATED or reply.is_still_running, reply)
        self.assertEqual(self.b.once("a"), CREATED)
        self.assertEqual(self.effects(), ["do a"])

    def test_one_waiter_takes_over_from_a_claimant_that_rolls_back(self) -> None:
        self.a.claim("a")
        self.a.handle("a", "lost")
        waiters = self.start_waiting(*[lambda session: session.once("a")] * 5)
        self.a.db.rollback()
        replies = [waiter.result() for waiter in waiters]
        self.assertEqual([reply for reply in replies if reply != CREATED and not reply.is_still_running], [])
        self.assertIn(CREATED, replies)
        self.assertEqual(self.effects(), ["do a"])

    def test_keys_that_differ_in_case_accent_or_a_trailing_space_are_different(self) -> None:
        keys = ["a", "A", "a ", "á", "a\0"]
        for key in keys:
            self.a.once(key)
            self.assertTrue(self.a.first_delivery(key))
            self.a.commit(self.a.enqueue(key))
        self.assertEqual(self.effects(), [f"do {key}" for key in keys])
        self.assertEqual(self.a.undo("A  ", "a  "), Reply(204, NOTHING_TO_UNDO))
        self.assertEqual(self.a.query("select `key` from sagadesk_outbox where `key` = 'a'"), [("a",)])

    def test_korean_survives(self) -> None:
        reply = Reply(201, {"x-name": '김 "서연" \\ 🙂', "이름": "값", "x-json": '{"a": 1}'}, "본문".encode())
        for key, is_escaped in [("주문-1", False), ("주문-2", True)]:
            headers = json.dumps(reply.headers, ensure_ascii=is_escaped)
            self.a.call("claim", key, b"request", "흐름🙂", "결제", None)
            self.a.call("hold", key, "좌석", -1)
            self.assertEqual(self.a.commit(self.a.reply("complete", key, 201, headers, reply.body)), reply)
            self.assertEqual(self.b.once(key), reply)
            self.assertEqual(self.a.commit(self.a.call("take_lapsed", "좌석")), [(key,)])
        self.a.call("first_delivery", "적립", "사건", "주문🙂", None)
        self.a.commit(self.a.call("enqueue", "좌석.예약", "열쇠🙂", '{"이름": "김🙂"}'))
        self.assertEqual(self.keys(), ["적립:사건", "주문-1", "주문-2"])
        origins = self.a.query("select workflow, step from sagadesk_idempotency order by `key` limit 2")
        self.assertEqual(origins, [("주문🙂", "적립"), ("흐름🙂", "결제")])
        messages = self.a.query("select topic, `key`, payload from sagadesk_outbox")
        self.assertEqual(messages, [("좌석.예약", "열쇠🙂", '{"이름": "김🙂"}')])

    def test_a_refusal_is_stored_as_final(self) -> None:
        for status in [400, 402, 409, 410, 412, 422]:
            self.assertEqual(self.a.once(f"k{status}", Reply(status, {}, b"no")), Reply(status, FINAL, b"no"))
            self.assertEqual(self.b.once(f"k{status}"), Reply(status, FINAL, b"no"))
        self.assertEqual(self.effects(), [])

    def test_any_other_failure_frees_the_key(self) -> None:
        for status, headers in [(500, {}), (404, {}), (429, {}), (409, {"retry-after": "3"})]:
            self.assertEqual(self.a.once("a", Reply(status, headers | FINAL)), Reply(status, headers))
            self.assertEqual(self.keys(), [])
        self.assertEqual(self.b.once("a"), CREATED)

    def test_a_bad_key_is_refused(self) -> None:
        for key in [None, "", "k" * 256, "가" * 86]:
            self.assert_problem(self.a.claim(key), 400, "BadRequest")
        for op in ["undo", "confirm"]:
            for forward_key in [None, "", "k" * 256, "u"]:
                self.assert_problem(self.a.claim_about(op, "u", forward_key), 400, "BadRequest")
        self.assertEqual(self.a.once("k" * 255), CREATED)
        self.assertEqual(self.keys(), ["k" * 255])

    def test_completing_needs_a_claim_and_headers_that_are_an_object(self) -> None:
        self.a.once("done")
        for key in ["done", "unknown"]:
            with self.assertRaisesRegex(pymysql.MySQLError, "not claimed"):
                self.a.complete(key)
        self.a.claim("a")
        for headers in ["{", "[1]"]:
            with self.assertRaisesRegex(pymysql.MySQLError, "not a JSON object"):
                self.a.call("complete", "a", 200, headers, b"")
        self.assertEqual(self.a.reply("complete", "a", 204, None, None), Reply(204, {}))

    def test_a_claim_committed_without_a_reply_is_neither_run_again_nor_undone(self) -> None:
        self.a.commit(self.a.claim("a"))
        for reply in [self.b.once("a"), self.b.undo("u", "a"), self.b.confirm("c", "a")]:
            self.assertTrue(reply.is_still_running, reply)
        self.assertEqual(self.database.query("select `key`, state from sagadesk_idempotency"), [(b"a", "running")])
        self.assertEqual(self.effects(), [])
        self.b.commit(self.b.complete("a"))
        self.assertEqual(self.database.query("select state from sagadesk_idempotency"), [("done",)])
        self.assertEqual(self.a.once("a"), CREATED)

    def test_autocommit_is_refused(self) -> None:
        session = self.connect(autocommit=True)
        calls: list[Callable[[], object]] = [
            lambda: session.claim("a"),
            lambda: session.claim_about("undo", "u", "a"),
            lambda: session.claim_about("confirm", "c", "a"),
            lambda: session.complete("a"),
            lambda: session.first_delivery("m"),
            lambda: session.enqueue("k"),
            session.take_lapsed,
        ]
        for call in calls:
            with self.assertRaisesRegex(pymysql.MySQLError, "in a transaction"):
                call()
        self.assertEqual((self.keys(), session.query("select * from sagadesk_outbox")), ([], []))
        session.query("begin")
        self.assertEqual(session.once("a"), CREATED)

    def test_unrelated_keys_do_not_wait_for_each_other(self) -> None:
        self.a.once("m-done")
        self.a.once("m-freed", Reply(500, {}))
        self.a.once("m-undone")
        for key, seconds in [("m-held", 60), ("m-lapsed", -1)]:
            self.a.hold(key, seconds)

        # One open transaction takes every lock that the procedures take.
        self.a.claim("m-done")
        for key, status in [("m-new", 201), ("m-freed", 201), ("m-refused", 409), ("m-failed", 500)]:
            self.a.claim(key)
            self.a.call("hold", key, "seat", 60)
            self.a.complete(key, Reply(status, {}))
        for op, key in [("undo", "m-undone"), ("confirm", "m-held")]:
            self.a.claim_about(op, f"m-{op}-early", f"m-{op}-unknown")
            self.a.claim_about(op, f"m-{op}", key)
            self.a.complete(f"m-{op}")
        self.assertEqual([self.a.take_lapsed(), self.a.take_lapsed()], ["m-lapsed", None])
        self.a.first_delivery("m")
        self.a.enqueue("m")

        self.b.query("set session transaction isolation level read uncommitted")
        taken = [key.decode() for (key,) in self.b.commit(self.b.query("select `key` from sagadesk_idempotency"))]
        other = self.connect()
        for neighbour in ["a", "m-failed+", "m-confirm-unknown+", *[f"{key}!" for key in taken]]:
            other.hold(neighbour, -2)
            self.assertEqual(other.sweep(), neighbour)
            other.hold(f"{neighbour}2", 60)
            self.assertEqual(other.undo(f"{neighbour}3", f"{neighbour}2"), CREATED)
            self.assertTrue(other.first_delivery(neighbour))
            other.commit(other.enqueue(neighbour))

    # The barrier

    def test_an_undo_before_its_call_shuts_it_out(self) -> None:
        for key in ["u", "u", "v"]:
            self.assertEqual(self.a.undo(key, "a"), Reply(204, NOTHING_TO_UNDO))
        self.assert_problem(self.b.once("a"), 410, "AlreadyUndone", final=True)
        self.assertEqual(self.effects(), [])

    def test_an_undo_during_its_call_waits_and_then_sees_its_writes(self) -> None:
        self.a.claim("a")
        self.a.handle("a", "do a")
        [undo] = self.start_waiting(
            lambda session: (session.claim_about("undo", "u", "a"), session.query("select name from effects"))
        )
        self.a.db.commit()
        self.assertEqual(undo.result(), (None, [("do a",)]))

    def test_an_undo_during_a_call_that_rolls_back_shuts_out_its_retry(self) -> None:
        self.a.claim("a")
        [undo] = self.start_waiting(lambda session: session.undo("u", "a"))
        self.a.db.rollback()
        self.assertEqual(undo.result(), Reply(204, NOTHING_TO_UNDO))
        self.assert_problem(self.a.once("a"), 410, "AlreadyUndone", final=True)

    def test_an_undo_after_its_call_runs_once(self) -> None:
        self.a.once("a")
        self.assertEqual(self.a.undo("u", "a", Reply(500, {})), Reply(500, {}))
        self.assertEqual(self.a.undo("refused", "a", Reply(409, {})), Reply(409, FINAL))
        self.assertEqual(self.a.once("a"), CREATED)
        self.assertEqual([self.b.undo(key, "a") for key in ["u", "u", "v"]], [CREATED, CREATED, Reply(204, {})])
        self.assert_problem(self.a.once("a"), 410, "AlreadyUndone", final=True)
        self.assert_problem(self.a.undo("u", "another"), 422, "KeyReused")
        self.assertEqual(self.effects(), ["do a", "undo a"])

    def test_a_refused_call_has_nothing_to_undo(self) -> None:
        self.a.once("a", Reply(402, {}))
        self.assertEqual(self.a.undo("u", "a"), Reply(204, NOTHING_TO_UNDO))
        self.assertEqual(self.a.once("a"), Reply(402, FINAL))

    def test_two_undos_with_different_keys_take_turns(self) -> None:
        self.a.once("a")
        self.assertIsNone(self.a.claim_about("undo", "u", "a"))
        [second] = self.start_waiting(lambda session: session.undo("v", "a"))
        self.a.commit(self.a.handle("u", "undo a"))
        self.assertEqual(second.result(), Reply(204, {}))
        self.assertEqual(self.effects(), ["do a", "undo a"])

    def test_a_call_that_races_two_undos_is_never_left_standing(self) -> None:
        third = self.connect()
        for key in map(str, range(40)):
            undos = [partial(self.b.undo, f"u{key}", key), partial(third.undo, f"v{key}", key)]
            call = self.pool.submit(self.a.once, key)
            for undo, reply in [(undo, self.pool.submit(undo)) for undo in undos]:
                self.assertIn((undo() if reply.result().is_still_running else reply.result()).status, [201, 204])
            expected = [f"do {key}", f"undo {key}"] if call.result() == CREATED else []
            self.assertEqual([effect for effect in self.effects() if effect.endswith(f" {key}")], expected)

    # Holds

    def test_a_confirmed_hold_is_neither_cancelled_nor_swept(self) -> None:
        self.a.hold("h", -1)
        self.assertEqual([self.a.confirm(key, "h") for key in ["c", "c", "d"]], [CREATED, CREATED, Reply(204, {})])
        self.assert_problem(self.a.undo("u", "h"), 409, "AlreadyConfirmed", final=True)
        self.assertIsNone(self.a.sweep())
        self.assertEqual(self.effects(), ["confirm h"])

    def test_a_cancelled_or_swept_hold_is_gone(self) -> None:
        self.a.hold("cancelled", -1)
        self.a.undo("u", "cancelled")
        self.a.hold("swept", -1)
        self.assertEqual([self.a.sweep(), self.a.sweep()], ["swept", None])
        for key in ["cancelled", "swept"]:
            self.assert_problem(self.a.confirm(f"c-{key}", key), 410, "HoldGone", final=True)
            self.assertEqual(self.a.undo(f"u-{key}", key), Reply(204, {}))
            self.assert_problem(self.a.once(key), 410, "AlreadyUndone", final=True)
        self.assertEqual(self.effects(), ["undo cancelled", "sweep swept"])

    def test_a_confirm_of_an_unknown_hold_does_not_shut_it_out(self) -> None:
        self.assert_problem(self.a.confirm("c", "h"), 410, "HoldGone", final=True)
        self.assertEqual(self.a.once("h"), CREATED)

    def test_the_sweep_takes_only_lapsed_holds_of_its_kind(self) -> None:
        self.a.hold("standing", 60)
        self.a.hold("endless", None)
        self.a.hold("other", -1, kind="Seat")
        self.a.hold("lapsed", -1)
        self.assertEqual(self.a.take_lapsed(), "lapsed")
        self.a.db.rollback()
        self.assertEqual([self.a.sweep(), self.a.sweep()], ["lapsed", None])

    def test_the_sweep_passes_over_a_hold_that_is_being_settled(self) -> None:
        for key, seconds in [("busy", -3), ("next", -2), ("last", -1)]:
            self.a.hold(key, seconds)
        self.a.claim_about("confirm", "c", "busy")
        third = self.connect()
        self.assertEqual([self.b.take_lapsed(), third.take_lapsed(), third.take_lapsed()], ["next", "last", None])

    def test_a_confirm_a_cancel_and_two_sweeps_settle_a_hold_exactly_once(self) -> None:
        def sweep(session: Session) -> None:
            try:
                session.sweep()
            except pymysql.OperationalError as error:
                # Under MariaDB's innodb_snapshot_isolation a sweep that loses the race may fail, as in PostgreSQL.
                self.assertEqual(error.args[0], ER.CHECKREAD)
                session.db.rollback()

        sweepers = [self.connect(), self.connect()]
        keys = [f"h{number}" for number in range(40)]
        for number, key in enumerate(keys):
            self.a.hold(key, -1)
            racers: list[Callable[[], object]] = [
                partial(self.a.confirm, f"c-{key}", key),
                partial(self.b.undo, f"u-{key}", key),
                *[partial(sweep, sweeper) for sweeper in sweepers],
            ]
            first = number % len(racers)
            for racer in [self.pool.submit(racer) for racer in racers[first:] + racers[:first]]:
                racer.result()
        self.assertEqual([effect.split()[1] for effect in self.effects()], keys)

    # Consuming

    def test_each_consumer_meets_a_message_first_once(self) -> None:
        self.assertTrue(self.a.first_delivery("m"))
        self.a.db.rollback()
        self.assertEqual([self.a.first_delivery("m"), self.a.commit(self.a.first_delivery("m"))], [True, False])
        self.assertEqual([self.b.first_delivery("m"), self.b.first_delivery("m", "mail")], [False, True])
        self.assertTrue(self.b.first_delivery("m" * 1024, "c" * 100))
        self.assert_problem(self.b.claim("points:m"), 422, "KeyReused")

    def test_a_duplicate_delivery_waits_for_the_outcome_of_the_first(self) -> None:
        for message_id, end, is_first in [("kept", self.a.db.commit, False), ("lost", self.a.db.rollback, True)]:
            self.a.first_delivery(message_id)
            [duplicate] = self.start_waiting(partial(Session.first_delivery, message_id=message_id))
            end()
            self.assertEqual(duplicate.result(), is_first)

    def test_one_of_several_deliveries_takes_over_from_one_that_rolls_back(self) -> None:
        def deliver(session: Session) -> bool:
            try:
                return session.commit(session.first_delivery("m"))
            except pymysql.OperationalError as error:
                # InnoDB may end the others as deadlocks. They are not acknowledged, and come again.
                self.assertEqual(error.args[0], ER.LOCK_DEADLOCK)
                return False

        self.a.first_delivery("m")
        waiters = self.start_waiting(*[deliver] * 4)
        self.a.db.rollback()
        self.assertEqual(sorted(waiter.result() for waiter in waiters), [False, False, False, True])

    def test_a_bad_consumer_or_message_id_is_an_error(self) -> None:
        for consumer, message_id in [("", "m"), ("c" * 101, "m"), ("a:b", "m"), ("c", ""), ("c", "m" * 1025)]:
            with self.assertRaisesRegex(pymysql.MySQLError, "The (consumer|message id) has"):
                self.a.first_delivery(message_id, consumer)

    # The outbox

    def test_a_message_is_stored_as_written(self) -> None:
        payloads = ['{"z": 1.10, "a":  12345678901234567890123, "nul": "\\u0000"}', json.dumps("x" * (2**20 - 2))]
        event_ids = [self.a.enqueue("k", payload) for payload in payloads]
        self.assertEqual([str(uuid.UUID(event_id)) for event_id in event_ids], event_ids)
        self.assertNotEqual(*event_ids)
        stored = self.a.query("select event_id, payload from sagadesk_outbox where published_at is null order by id")
        self.assertEqual(stored, list(zip(event_ids, payloads, strict=True)))

    def test_a_bad_message_is_an_error(self) -> None:
        for topic, key, payload, complaint in [
            ("", "k", "{}", "topic has 0 bytes"),
            ("가" * 86, "k", "{}", "topic has 258 bytes"),
            ("t", None, "{}", "key has 0 bytes"),
            ("t", "k" * 513, "{}", "key has 513 bytes"),
            ("t", "k", json.dumps("x" * 2**20), "payload has 1048578 bytes"),
            ("t", "k", "{", "not JSON"),
        ]:
            with self.assertRaisesRegex(pymysql.MySQLError, complaint):
                self.a.call("enqueue", topic, key, payload)

    def test_a_message_that_is_rolled_back_leaves_nothing_and_fails_no_waiter(self) -> None:
        self.a.enqueue("rolled back")
        waiters = self.start_waiting(*[lambda session: session.commit(session.enqueue("rolled back"))] * 4)
        self.a.db.rollback()
        event_ids = [(waiter.result(),) for waiter in waiters]
        self.assertCountEqual(self.database.query("select event_id from sagadesk_outbox"), event_ids)

    def test_the_ids_of_a_key_are_in_commit_order(self) -> None:
        def write(session: Session) -> None:
            for _ in range(15):
                session.enqueue("k")
                time.sleep(0.002)
                session.commit(session.enqueue("k"))

        writers = [self.pool.submit(write, self.connect()) for _ in range(5)]
        seen: Rows = []
        while len(seen) < 150:
            for writer in filter(Future.done, writers):
                writer.result()
            now = self.a.commit(self.a.query("select id from sagadesk_outbox order by id"))
            self.assertEqual(now[: len(seen)], seen, "a lower id was committed after a higher one")
            seen = now


class ReadCommitted(RepeatableRead):
    isolation = "read committed"


class CountingFoundRows(RepeatableRead):
    """JDBC and most other drivers have an update count the rows that it finds, not those that it changes."""

    client_flag = CLIENT.FOUND_ROWS
