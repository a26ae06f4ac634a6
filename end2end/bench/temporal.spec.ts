// What watching 2,000 running workflows costs a Temporal server, and how soon one that begins to fail is in the queue.

import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import type { WorkflowHandle } from '@temporalio/client';

import { expect, test } from '../harness';
import { Team } from '../harness/team';
import { Temporal } from '../harness/temporal';

const RUNNING: number = 2000;

test('watching a busy namespace', async () => {
  const [temporal, team] = [new Temporal(), new Team()];
  try {
    await temporal.open();
    const baskets: WorkflowHandle[] = [];
    while (baskets.length < RUNNING) {
      const next = Array.from({ length: 20 }, (_, n) => temporal.order(`basket-${baskets.length + n}`, { email: 'kim@example.com', sku: 'lamp' }, 'basketWorkflow'));
      baskets.push(...(await Promise.all(next)));
    }
    await team.open(`sources: { prod: { temporal: "http://${temporal.address}" } }`);
    const metric = async (name: string): Promise<number> => {
      const lines = (await (await fetch(`${team.url}/metrics`, { headers: { authorization: `Bearer ${team.staffToken}` } })).text()).split('\n');
      return Number(lines.find((line) => line.startsWith(`sagadesk_${name}`))?.split(' ').pop());
    };
    const until = (name: string, value: number): Promise<void> => expect.poll(() => metric(name), { timeout: 300_000, intervals: [500] }).toBe(value);
    const cpuSeconds = (): number => {
      const fields = readFileSync(`/proc/${temporal.server?.pid}/stat`, 'utf8').split(' ');
      return (Number(fields[13]) + Number(fields[14])) / 100;
    };
    await until('open_workflows{status="running"}', RUNNING);
    await sleep(5000);

    const [began, requests, cpu] = [Date.now(), await metric('temporal_requests_total'), cpuSeconds()];
    const delays: number[] = [];
    for (const index of [1999, 0, 1000]) {
      const placedAt = Date.now();
      await baskets[index].signal('place');
      await until('open_workflows{status="blocked"}', delays.length + 1);
      delays.push(Math.round((Date.now() - placedAt) / 1000));
    }
    const seconds = (Date.now() - began) / 1000;
    const pace = ((await metric('temporal_requests_total')) - requests) / seconds;
    console.log(`blocked after ${delays.join(', ')} s; ${pace.toFixed(0)} requests/s; the server used ${((cpuSeconds() - cpu) / seconds).toFixed(2)} cores`);
  } finally {
    await team.close();
    await temporal.close();
  }
});
