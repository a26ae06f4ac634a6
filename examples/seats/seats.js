// A service that books seats, and frees them again when a booking is undone.

/**
 * @import { IncomingMessage, Server } from 'node:http'
 * @import { Pool } from 'pg'
 * @import { Call, Reply } from './sagadesk.js'
 */
import { createServer } from 'node:http';
import { enqueue, json, once, undo } from './sagadesk.js';

const MAX_BODY_BYTES = 4096;

/** @type {(pool: Pool, call: Call) => Promise<Reply>} */
const book = (pool, call) =>
  once(pool, call, async (db) => {
    const seat = seatOf(call);
    if (!seat) return json(400, { code: 'BadSeat', detail: 'Send a body such as {"seat": "14C"}.' });
    const { rowCount } = await db.query('insert into bookings values ($1, $2) on conflict do nothing', [seat, call.key]);
    if (rowCount === 0) return json(409, { code: 'SeatTaken', seat });
    await enqueue(db, 'seat.booked', seat, { seat });
    return json(201, { seat });
  });

/** @type {(pool: Pool, call: Call) => Promise<Reply>} */
const release = (pool, call) =>
  undo(pool, call, async (db) => {
    const { rows } = await db.query('delete from bookings where call_key = $1 returning seat', [call.forwardKey]);
    for (const { seat } of rows) await enqueue(db, 'seat.released', seat, { seat });
    return json(200, {});
  });

const routes = new Map([
  ['POST /book', book],
  ['POST /release', release],
]);

/** @type {(call: Call) => string | undefined} */
function seatOf({ body }) {
  try {
    const { seat } = JSON.parse(body.toString());
    return typeof seat === 'string' && /^\d{1,2}[A-K]$/.test(seat) ? seat : undefined;
  } catch {
    return undefined;
  }
}

/** @type {(pool: Pool, request: IncomingMessage) => Promise<Reply>} */
async function answer(pool, request) {
  const target = `${request.method} ${request.url}`;
  const route = routes.get(target);
  if (!route) return json(404, { code: 'NotFound', detail: 'Send POST /book or POST /release.' });

  let body = Buffer.alloc(0);
  for await (const chunk of request) if (body.length <= MAX_BODY_BYTES) body = Buffer.concat([body, chunk]);
  if (body.length > MAX_BODY_BYTES) return json(400, { code: 'TooLarge', detail: `Send at most ${MAX_BODY_BYTES} bytes.` });

  const header = (/** @type {string} */ name) => request.headersDistinct[name]?.[0];
  const keys = { key: header('idempotency-key'), forwardKey: header('sagadesk-forward-key') };
  return route(pool, { ...keys, workflow: header('sagadesk-workflow'), step: header('sagadesk-step'), target, body });
}

/** @type {(pool: Pool, port: number) => Promise<Server>} */
export async function serve(pool, port) {
  await pool.query('create table if not exists bookings (seat text primary key, call_key text not null unique)');
  const server = createServer(async (request, response) => {
    const { status, headers, body } = await answer(pool, request).catch((error) => {
      console.error(error);
      return json(500, { code: 'Fault' });
    });
    response.writeHead(status, headers).end(body);
  });
  return new Promise((resolve) => server.listen(port, '127.0.0.1', () => resolve(server)));
}
