"""The receiver, the barrier, holds and the outbox, over the functions that `sagadesk sql` creates.

Nothing here is about wallets. Give it a psycopg connection in autocommit mode: it begins its own transactions.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from email.message import Message
from hashlib import sha256
from typing import Self

import psycopg
from psycopg.rows import TupleRow, class_row
from psycopg.types.json import Jsonb

Connection = psycopg.Connection[TupleRow]


@dataclass(frozen=True)
class Call:
    """A request, with what sagadesk's headers say about it."""

    target: str
    body: bytes
    key: str | None
    forward_key: str | None
    workflow: str | None
    step: str | None
    hold_for: timedelta | None

    @classmethod
    def from_http(cls, method: str, path: str, headers: Message, body: bytes) -> Self:
        seconds = headers.get("Sagadesk-Hold-For", "")
        return cls(
            target=f"{method} {path}",
            body=body,
            key=headers.get("Idempotency-Key"),
            forward_key=headers.get("Sagadesk-Forward-Key"),
            workflow=headers.get("Sagadesk-Workflow"),
            step=headers.get("Sagadesk-Step"),
            hold_for=timedelta(seconds=int(seconds)) if seconds.isdecimal() else None,
        )

    @property
    def digest(self) -> bytes:
        return sha256(f"{self.target}\n".encode() + self.body).digest()


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes

    @classmethod
    def json(cls, status: int, body: object) -> Self:
        return cls(status, {"content-type": "application/json"}, json.dumps(body).encode())


Handler = Callable[[Connection, Call], Reply]


def once(db: Connection, call: Call, handler: Handler) -> Reply:
    """Runs the handler unless the call's key already has a reply."""
    return _receive(db, call, handler, "select * from sagadesk.claim(%s, %s, %s, %s)", call.key)


def undo(db: Connection, call: Call, handler: Handler) -> Reply:
    """Runs the handler only while the forward call's effect stands, and shuts out a forward call that has not come."""
    claim = "select * from sagadesk.claim_undo(%s, %s, %s, %s, %s)"
    return _receive(db, call, handler, claim, call.key, call.forward_key)


def hold(db: Connection, call: Call, kind: str, handler: Handler) -> Reply:
    """As `once`, for an effect that lasts until `confirm`, `undo` or `sweep` settles it."""

    def make_hold(db: Connection, call: Call) -> Reply:
        db.execute("select sagadesk.hold(%s, %s, %s)", (call.key, kind, call.hold_for))
        return handler(db, call)

    return once(db, call, make_hold)


def confirm(db: Connection, call: Call, handler: Handler) -> Reply:
    """Runs the handler only while the hold stands."""
    claim = "select * from sagadesk.claim_confirm(%s, %s, %s, %s, %s)"
    return _receive(db, call, handler, claim, call.key, call.forward_key)


def sweep(db: Connection, kind: str, release: Callable[[Connection, str], None]) -> None:
    """Gives `release` the key of each hold of this kind that has lapsed. Call it every few seconds."""
    while True:
        with db.transaction():
            [(key,)] = db.execute("select sagadesk.take_lapsed(%s)", (kind,))
            if key is None:
                return
            release(db, key)


def enqueue(db: Connection, topic: str, key: str, payload: object) -> None:
    """Adds a message that goes out if the handler's writes are kept."""
    db.execute("select sagadesk.enqueue(%s, %s, %s)", (topic, key, json.dumps(payload)))


def _receive(db: Connection, call: Call, handler: Handler, claim: str, *keys: str | None) -> Reply:
    with db.transaction(), db.cursor(row_factory=class_row(Reply)) as replies:
        if stored := replies.execute(claim, (*keys, call.digest, call.workflow, call.step)).fetchone():
            return stored
        db.execute("savepoint handler")
        reply = handler(db, call)
        if not 200 <= reply.status <= 299:
            db.execute("rollback to savepoint handler")
        complete = "select * from sagadesk.complete(%s, %s, %s, %s)"
        [sent] = replies.execute(complete, (call.key, reply.status, Jsonb(reply.headers), reply.body))
        return sent
