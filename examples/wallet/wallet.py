"""A service that takes money from wallets: at once as a debit, or as a hold that is captured later."""

import json
import logging
import os
import threading
import time
from contextlib import AbstractContextManager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import psycopg

import sagadesk
from sagadesk import Call, Connection, Reply

MAX_BODY_BYTES = 4096
HOLD_KIND = "funds"

SCHEMA = """
    create table if not exists wallets (owner text primary key, balance bigint not null);
    create table if not exists payments (
        call_key text primary key,
        order_id text not null,
        owner    text not null references wallets,
        amount   bigint not null,
        is_held  boolean not null
    );
    insert into wallets values ('mina', 1000000) on conflict do nothing;
"""


def pay(db: Connection, call: Call, *, is_held: bool) -> Reply:
    try:
        body = json.loads(call.body)
    except ValueError:
        body = None
    match body:
        case {"order_id": str(order_id), "owner": str(owner), "amount": int(amount)} if order_id and amount > 0:
            take = "update wallets set balance = balance - %s where owner = %s and balance >= %s"
            if db.execute(take, (amount, owner, amount)).rowcount == 0:
                return Reply.json(402, {"code": "NotEnoughMoney", "wanted": amount})
            db.execute("insert into payments values (%s, %s, %s, %s, %s)", (call.key, order_id, owner, amount, is_held))
            sagadesk.enqueue(db, "wallet.held" if is_held else "wallet.paid", order_id, {"amount": amount})
            return Reply.json(201, {"amount": amount})
        case _:
            detail = 'Send a body such as {"order_id": "1042", "owner": "mina", "amount": 3000}.'
            return Reply.json(400, {"code": "BadPayment", "detail": detail})


def capture(db: Connection, call: Call) -> Reply:
    settle = "update payments set is_held = false where call_key = %s returning order_id, amount"
    for order_id, amount in db.execute(settle, (call.forward_key,)):
        sagadesk.enqueue(db, "wallet.paid", order_id, {"amount": amount})
    return Reply.json(200, {})


def refund(db: Connection, call: Call) -> Reply:
    give_back(db, call.forward_key)
    return Reply.json(200, {})


def give_back(db: Connection, call_key: str | None) -> None:
    remove = "delete from payments where call_key = %s returning order_id, owner, amount"
    for order_id, owner, amount in db.execute(remove, (call_key,)):
        db.execute("update wallets set balance = balance + %s where owner = %s", (amount, owner))
        sagadesk.enqueue(db, "wallet.refunded", order_id, {"amount": amount})


def leftovers(db: Connection, order_id: str) -> Reply:
    """What `sagadesk rehearse --verify` asks: 200 if the order has taken nothing."""
    [(payments,)] = db.execute("select count(*) from payments where order_id = %s", (order_id,))
    return Reply.json(409 if payments else 200, {"payments": payments})


def route(db: Connection, call: Call) -> Reply:
    match call.target.split("/"):
        case ["POST ", "debits"]:
            return sagadesk.once(db, call, lambda db, call: pay(db, call, is_held=False))
        case ["POST ", "holds"]:
            return sagadesk.hold(db, call, HOLD_KIND, lambda db, call: pay(db, call, is_held=True))
        case ["POST ", "holds", "capture"]:
            return sagadesk.confirm(db, call, capture)
        case ["POST ", "refunds"]:
            return sagadesk.undo(db, call, refund)
        case ["GET ", "leftovers", order_id]:
            return leftovers(db, unquote(order_id))
        case _:
            return Reply.json(404, {"code": "NotFound"})


def connect() -> AbstractContextManager[Connection]:
    """A new connection. Under load, take one from a psycopg_pool instead."""
    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


class RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            reply = self.answer()
        except Exception:
            logging.exception("%s failed", self.requestline)
            reply = Reply.json(500, {"code": "Fault"})
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.status != 204:
            self.send_header("content-length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST

    def answer(self) -> Reply:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return Reply.json(400, {"code": "TooLarge", "detail": f"Send at most {MAX_BODY_BYTES} bytes."})
        call = Call.from_http(self.command, self.path, self.headers, self.rfile.read(int(length)))
        with connect() as db:
            return route(db, call)


def keep_sweeping() -> None:
    while True:
        try:
            with connect() as db:
                sagadesk.sweep(db, HOLD_KIND, give_back)
        except psycopg.Error:
            logging.exception("The sweep failed, and will be tried again")
        time.sleep(1)


def main() -> None:
    with connect() as db:
        db.execute(SCHEMA)
    threading.Thread(target=keep_sweeping, daemon=True).start()
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "9002"))), RequestHandler)
    print(f"Keeping wallets on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
