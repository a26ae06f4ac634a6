"""Stand-ins for the four services that `sagadesk init` names, for docs/getting-started.md.

They honour idempotency keys, but only in memory. For a service to copy, see examples/wallet.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

PORTS = {"orders": 9001, "payments": 9002, "inventory": 9003, "shipping": 9004}
CARD_LIMIT = 100_000


class Reply(NamedTuple):
    status: int
    body: dict[str, object]


lock = threading.Lock()
replies_by_key: dict[str, Reply] = {}


def run(path: str, key: str, body: Any) -> Reply:
    """Does a step, or refuses it."""
    match path, body:
        case "/charges", {"amount": int(amount) | float(amount)} if amount > CARD_LIMIT:
            return Reply(402, {"code": "CardDeclined"})
        case "/shipments", {"postcode": str(postcode)} if len(postcode) == 5 and postcode.isdigit():
            return Reply(201, {"id": key})
        case "/shipments", _:
            return Reply(422, {"code": "BadPostcode", "message": "A postcode has five digits."})
        case _:
            return Reply(201, {"id": key})


def undo(forward_key: str) -> Reply:
    """Undoes a step, and refuses that step's call if it arrives later."""
    replies_by_key[forward_key] = Reply(410, {"code": "AlreadyUndone"})
    return Reply(200, {})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        key = self.headers["Idempotency-Key"]
        forward_key = self.headers["Sagadesk-Forward-Key"]
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            body = None
        if not key or body is None:
            self.send_error(400, "Send an Idempotency-Key and a JSON body.")
            return

        with lock:
            if key not in replies_by_key:
                replies_by_key[key] = undo(forward_key) if forward_key else run(self.path, key, body)
            reply = replies_by_key[key]
            print(reply.status, "POST", self.path, flush=True)

        content = json.dumps(reply.body).encode()
        self.send_response_only(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if reply.status >= 400:
            self.send_header("Sagadesk-Final", "true")
        self.end_headers()
        self.wfile.write(content)


def main() -> None:
    for name, port in PORTS.items():
        try:
            server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        except OSError as error:
            raise SystemExit(
                f"Cannot serve {name} on port {port}: {error.strerror}. Change the port here and in sagadesk.yaml."
            ) from None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"{name} is on http://127.0.0.1:{port}", flush=True)
    try:
        threading.Event().wait()
    except KeyboardInterrupt:
        print()


if __name__ == "__main__":
    main()
