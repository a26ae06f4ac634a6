"""The example services, each started on a throwaway database and called as sagadesk calls it."""

import json
import os
import subprocess
import sys
import time
import unittest
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psycopg

from databases import SAGADESK, Rows, mysql_database, postgres_database, sagadesk_sql

EXAMPLES = Path(__file__).resolve().parent.parent


class Response(NamedTuple):
    status: int
    is_final: bool
    body: Any


class ServiceTests(ABC, unittest.TestCase):
    """Both services take an amount of something for an order, at once or as a hold, and give it back."""

    name: str
    flow: str
    take_path: str
    confirm_path: str
    undo_path: str
    taken_topic: str
    returned_topic: str
    outbox: str
    amount_query: str

    @abstractmethod
    def query(self, sql: str) -> Rows: ...

    @abstractmethod
    def order(self, amount: object) -> dict[str, object]: ...

    @abstractmethod
    def break_barrier(self) -> None:
        """Makes an early undo leave no marker, so that its call can still apply."""

    def start(self, command: list[str], **environment: str) -> None:
        environment = os.environ | environment | {"PORT": "0"}
        service = self.enterContext(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True))
        self.addCleanup(service.kill)
        assert service.stdout is not None
        greeting = service.stdout.readline()
        self.assertIn(" on http://", greeting, "the service did not start")
        self.url = greeting.split()[-1]
        self.amount_at_start = self.query(self.amount_query)[0][0]

    def post(self, path: str, key: str, body: object = None, **sagadesk_headers: str) -> Response:
        headers = {f"Sagadesk-{name.replace('_', '-')}": value for name, value in sagadesk_headers.items()}
        with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=20)) as connection:
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            connection.request("POST", path, content, headers | {"Idempotency-Key": key})
            response = connection.getresponse()
            return Response(response.status, "sagadesk-final" in response.headers, json.loads(response.read() or "{}"))

    def messages(self) -> Rows:
        return self.query(f"select m.topic, m.key from {self.outbox} m order by id")

    def assert_taken(self, amount: int, *topics: str) -> None:
        self.assertEqual(self.amount_at_start - self.query(self.amount_query)[0][0], amount)
        self.assertEqual(self.messages(), [(f"{self.name}.{topic}", "주문-1") for topic in topics])

    def rehearse(self) -> subprocess.CompletedProcess[str]:
        verify = f"GET {self.name}/leftovers/{{order_id}}"
        return subprocess.run(
            [SAGADESK, "rehearse", self.flow, "--payload", "payload.json", "--verify", verify, "--yes"],
            cwd=EXAMPLES / self.name,
            env=os.environ | {f"{self.name.upper()}_URL": self.url},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )

    def test_a_rehearsal_finds_nothing(self) -> None:
        rehearsal = self.rehearse()
        self.assertEqual(rehearsal.returncode, 0, rehearsal.stdout)
        topics = {topic for topic, _ in self.messages()}
        self.assertEqual(topics, {f"{self.name}.{topic}" for topic in ["held", self.taken_topic, self.returned_topic]})

    def test_a_rehearsal_finds_a_broken_barrier(self) -> None:
        self.break_barrier()
        rehearsal = self.rehearse()
        self.assertEqual(rehearsal.returncode, 1, rehearsal.stdout)
        self.assertEqual(rehearsal.stdout.count("overtakes its call: verify answered 409"), 3, rehearsal.stdout)

    def test_calls_with_one_key_apply_once_and_are_undone_once(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            replies = list(pool.map(lambda _: self.post(self.take_path, "a", self.order(3)), range(4)))
        first = self.post(self.take_path, "a", self.order(3))
        self.assertEqual(first.status, 201)
        self.assertEqual([reply for reply in replies if reply != first and reply.body["code"] != "StillRunning"], [])
        self.assertEqual(self.post(self.take_path, "a", self.order(4)).status, 422)
        self.assert_taken(3, self.taken_topic)
        self.assertEqual([self.post(self.undo_path, key, forward_key="a").status for key in "uv"], [200, 204])
        self.assert_taken(0, self.taken_topic, self.returned_topic)

    def test_a_refusal_is_final_and_takes_nothing(self) -> None:
        shortage = self.post(self.take_path, "a", self.order(self.amount_at_start + 1))
        self.assertIn((shortage.status, shortage.is_final), [(402, True), (409, True)])
        for key, body in enumerate([b"{", [], self.order(0), self.order(-1), self.order(1.5), self.order("many")]):
            self.assertEqual(self.post(self.take_path, str(key), body)[:2], (400, True), body)
        self.assertEqual(self.post(self.take_path, "", self.order(1))[:2], (400, False))
        self.assertEqual(self.post(self.take_path, "b", "x" * 5000).body["code"], "TooLarge")
        self.assert_taken(0)

    def test_a_hold_is_swept_unless_it_was_confirmed(self) -> None:
        self.post("/holds", "kept", self.order(1), hold_for="600")
        self.assertEqual(self.post(self.confirm_path, "c", forward_key="kept").status, 200)
        self.post("/holds", "standing", self.order(10), hold_for="600")
        self.post("/holds", "lapsed", self.order(100), hold_for="1")
        deadline = time.monotonic() + 20
        while len(self.messages()) < 5 and time.monotonic() < deadline:
            time.sleep(0.1)
        self.assertEqual(self.post(self.confirm_path, "d", forward_key="lapsed")[:2], (410, True))
        self.assertEqual(self.post(self.undo_path, "u", forward_key="kept")[:2], (409, True))
        self.assert_taken(11, "held", self.taken_topic, "held", "held", self.returned_topic)

    def test_a_call_that_fails_halfway_leaves_neither_its_writes_nor_its_key(self) -> None:
        self.query(f"alter table {self.outbox} add constraint broken_on_purpose check (topic = '')")
        self.assertEqual(self.post(self.take_path, "a", self.order(3)).status, 500)
        self.query(f"alter table {self.outbox} drop constraint broken_on_purpose")
        self.assertEqual(self.post(self.take_path, "a", self.order(3)).status, 201)
        self.assert_taken(3, self.taken_topic)


class Stock(ServiceTests):
    name, flow = "stock", "flows/pack.yaml"
    take_path, confirm_path, undo_path = "/withdrawals", "/holds/confirm", "/returns"
    taken_topic, returned_topic = "taken", "returned"
    outbox = "sagadesk_outbox"
    amount_query = "select quantity from shelf where sku = 'MUG'"

    def setUp(self) -> None:
        self.database = db = self.enterContext(mysql_database())
        db.install()
        url = f"jdbc:mariadb://{db.host}:{db.port}/{db.database}?user={db.user}"
        self.start([str(EXAMPLES / "stock/start")], JDBC_URL=url)

    def query(self, sql: str) -> Rows:
        return self.database.query(sql)

    def order(self, amount: object) -> dict[str, object]:
        return {"order_id": "주문-1", "sku": "MUG", "quantity": amount}

    def break_barrier(self) -> None:
        self.query("drop procedure sagadesk_claim_undo")
        self.query("""
            create procedure sagadesk_claim_undo(k blob, forward blob, request blob, workflow text, step text, keep int)
            begin
                call sagadesk_claim_any('undo', k, forward, request, workflow, step, keep);
                delete from sagadesk_idempotency where `key` = forward and fingerprint is null;
            end""")


class Wallet(ServiceTests):
    name, flow = "wallet", "flows/rental.yaml"
    take_path, confirm_path, undo_path = "/debits", "/holds/capture", "/refunds"
    taken_topic, returned_topic = "paid", "refunded"
    outbox = "sagadesk.outbox"
    amount_query = "select balance from wallets"

    def setUp(self) -> None:
        url = self.enterContext(postgres_database())
        self.db = self.enterContext(psycopg.connect(url, autocommit=True))
        self.query(sagadesk_sql())
        self.start([sys.executable, str(EXAMPLES / "wallet/wallet.py")], DATABASE_URL=url)

    def query(self, sql: str) -> Rows:
        cursor = self.db.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def order(self, amount: object) -> dict[str, object]:
        return {"order_id": "주문-1", "owner": "mina", "amount": amount}

    def break_barrier(self) -> None:
        self.query("""
            create function drop_row() returns trigger language plpgsql as 'begin return null; end';
            create trigger drop_markers before insert on sagadesk.idempotency
            for each row when (new.fingerprint is null) execute function drop_row()""")


# Otherwise unittest would try to run the abstract class too.
del ServiceTests
