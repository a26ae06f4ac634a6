// Needs a PostgreSQL server in DATABASE_URL, and the sagadesk binary in SAGADESK_BIN or on PATH.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { after, test } from 'node:test';
import pg from 'pg';
import { serve } from './seats.js';

const url = new URL(process.env.DATABASE_URL ?? assert.fail('DATABASE_URL should name a PostgreSQL server'));
const sql = execFileSync(process.env.SAGADESK_BIN ?? 'sagadesk', ['sql'], { encoding: 'utf8' });
const admin = new pg.Pool({ connectionString: url.href });
const database = `seats_${randomUUID().replaceAll('-', '')}`;
await admin.query(`create database ${database}`);
url.pathname = database;
const pool = new pg.Pool({ connectionString: url.href });
await pool.query(sql);
const server = await serve(pool, 0);
const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());

after(async () => {
  server.close();
  await pool.end();
  await admin.query(`drop database ${database}`);
  await admin.end();
});

/** @type {(path: string, headers: Record<string, string>, body: unknown) => Promise<{ status: number, final: boolean, text: string }>} */
async function post(path, headers, body) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
  return { status: response.status, final: response.headers.has('sagadesk-final'), text: await response.text() };
}
const book = (/** @type {string} */ key, /** @type {unknown} */ seat) => post('/book', { 'idempotency-key': key }, { seat });
const release = (/** @type {string} */ key) => post('/release', { 'idempotency-key': randomUUID(), 'sagadesk-forward-key': key }, {});

/** @type {(seat: string) => Promise<string[]>} */
async function messages(seat) {
  const { rows } = await pool.query('select topic, payload from sagadesk.outbox where key = $1 order by id', [seat]);
  return rows.map(({ topic, payload }) => `${topic} ${payload.seat}`);
}

test('calls with one key book once, send one message and get one reply', async () => {
  const replies = await Promise.all(Array.from({ length: 8 }, () => book('a', '1A')));
  for (const { status, text } of replies) assert.ok(status === 201 || text.includes('StillRunning'), text);
  assert.deepEqual(await book('a', '1A'), { status: 201, final: false, text: '{"seat":"1A"}' });
  assert.equal((await book('a', '1B')).status, 422);
  assert.deepEqual(await messages('1A'), ['seat.booked 1A']);
});

test('a refusal is final, and a booking is released once', async () => {
  await book('b', '2A');
  const refusal = await book('c', '2A');
  assert.deepEqual([refusal.status, refusal.final], [409, true]);
  assert.deepEqual([(await release('b')).status, (await release('b')).status], [200, 204]);
  assert.deepEqual(await book('c', '2A'), refusal);
  assert.deepEqual(await messages('2A'), ['seat.booked 2A', 'seat.released 2A']);
});

test('a booking that arrives after its own undo takes no seat', async () => {
  assert.equal((await release('late')).status, 204);
  assert.equal((await book('late', '3A')).status, 410);
  assert.deepEqual(await messages('3A'), []);
  assert.equal((await book('d', '3A')).status, 201);
});

test('a booking whose message fails leaves neither the seat nor the key taken', async (t) => {
  t.mock.method(console, 'error', () => {});
  await pool.query(`alter table sagadesk.outbox add constraint broken check (key <> '4A')`);
  assert.equal((await book('e', '4A')).status, 500);
  await pool.query('alter table sagadesk.outbox drop constraint broken');
  assert.equal((await book('e', '4A')).status, 201);
  assert.deepEqual(await messages('4A'), ['seat.booked 4A']);
});

test('a call without a key or a seat is refused', async () => {
  const replies = [await post('/book', {}, { seat: '5A' }), await book('f', ['5A']), await book('g', 'A'.repeat(5000))];
  assert.deepEqual(replies.map(({ status }) => status), [400, 400, 400]);
  assert.deepEqual(await messages('5A'), []);
});
