// The receiver, the barrier and the outbox, over the functions that `sagadesk sql` creates. Nothing here is about seats.

/**
 * @import { Pool, PoolClient } from 'pg'
 * @typedef {{ key?: string, forwardKey?: string, workflow?: string, step?: string, target: string, body: Buffer }} Call
 * @typedef {{ status: number, headers: Record<string, string>, body: Buffer }} Reply
 * @typedef {(db: PoolClient) => Promise<Reply>} Handler
 */
import { createHash } from 'node:crypto';

/**
 * Runs the handler unless the call's key already has a reply.
 * @type {(pool: Pool, call: Call, handler: Handler) => Promise<Reply>}
 */
export const once = (pool, call, handler) =>
  transaction(pool, async (db) => {
    const claim = 'select * from sagadesk.claim($1, $2, $3, $4)';
    const { rows } = await db.query(claim, [call.key, digest(call), call.workflow, call.step]);
    return rows[0] ?? handle(db, call, handler);
  });

/**
 * Runs the handler only while the forward call's effect stands, and shuts out a forward call that has not come.
 * @type {(pool: Pool, call: Call, handler: Handler) => Promise<Reply>}
 */
export const undo = (pool, call, handler) =>
  transaction(pool, async (db) => {
    const claim = 'select * from sagadesk.claim_undo($1, $2, $3, $4, $5)';
    const { rows } = await db.query(claim, [call.key, call.forwardKey, digest(call), call.workflow, call.step]);
    return rows[0] ?? handle(db, call, handler);
  });

/**
 * Adds a message that goes out if the handler's writes are kept.
 * @type {(db: PoolClient, topic: string, key: string, payload: unknown) => Promise<unknown>}
 */
export const enqueue = (db, topic, key, payload) =>
  db.query('select sagadesk.enqueue($1, $2, $3)', [topic, key, JSON.stringify(payload)]);

/** @type {(status: number, body: unknown) => Reply} */
export const json = (status, body) => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: Buffer.from(JSON.stringify(body)),
});

/** @type {(call: Call) => Buffer} */
const digest = ({ target, body }) => createHash('sha256').update(`${target}\n`).update(body).digest();

/** @type {(db: PoolClient, call: Call, handler: Handler) => Promise<Reply>} */
async function handle(db, call, handler) {
  await db.query('savepoint handler');
  const { status, headers, body } = await handler(db);
  if (status < 200 || status > 299) await db.query('rollback to savepoint handler');
  const { rows } = await db.query('select * from sagadesk.complete($1, $2, $3, $4)', [call.key, status, headers, body]);
  return rows[0];
}

/** @type {(pool: Pool, work: Handler) => Promise<Reply>} */
async function transaction(pool, work) {
  const db = await pool.connect();
  // A lost connection fails the query too. Unheard, the event would end the process.
  db.on('error', console.error);
  let committed = false;
  try {
    await db.query('begin');
    const reply = await work(db);
    await db.query('commit');
    committed = true;
    return reply;
  } finally {
    db.off('error', console.error);
    // Closing the connection rolls back.
    db.release(!committed);
  }
}
