import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Locator, Page } from '@playwright/test';
import { answer, choose, confirm, enterDemo, expect, search, status, test, unfold, visit } from '../harness';
import { Team } from '../harness/team';

const psql = (url: string, input: string): string => execFileSync('psql', ['-XAtq', '-v', 'ON_ERROR_STOP=1', url], { input, encoding: 'utf8' }).trim();

/** A team's runner: it undoes one step of each row that is compensating, and saves without checking. */
const RUN_ONCE = `
  update order_saga set phase = 'done' where phase = 'compensating' and step = 0;
  update order_saga set step = step - 1 where phase = 'compensating' and step > 0`;

/** Signs an operator in to a desk that has the fixture's table as a source. `use` gets its database's address. */
async function withOwnTable(page: Page, writable: boolean, use: (url: string) => Promise<void>): Promise<void> {
  const server = process.env.DATABASE_URL ?? '';
  expect(server, 'DATABASE_URL should name a PostgreSQL server; ./run test sets it').not.toBe('');
  const name = `own_tables_${process.pid}`;
  const [url, team] = [Object.assign(new URL(server), { pathname: name }).href, new Team()];
  psql(server, `create database ${name}`);
  psql(url, readFileSync('fixtures/own_tables.sql', 'utf8'));
  const runner = setInterval(() => psql(url, RUN_ONCE), 1000);
  try {
    await team.open(`sources:
      shop: { postgres: "${url}", writable: ${writable}, sagas: [{ table: order_saga, flow: order, steps: [order, payment, reserve, ship] }] }`);
    await team.signIn(page, 'operator-1');
    await use(url);
  } finally {
    clearInterval(runner);
    await page.close();
    await team.close();
    psql(server, `drop database ${name} with (force)`);
  }
}

const failingUndo = (page: Page): Locator => page.locator('.group').filter({ hasText: 'Undoing “payment” keeps failing' });

test("a stuck row of a team's own table is retried, and their runner finishes the compensation", ({ page }) =>
  withOwnTable(page, true, async (url) => {
    await unfold(page, 'Undoing “payment” keeps failing');
    await expect(failingUndo(page)).toContainText('order ord-1005');
    await expect(failingUndo(page).getByRole('link', { name: /^Retry/ })).toHaveCount(3);

    await search(page, 'ord-1005');
    await expect(status(page)).toHaveText('Stuck');
    await expect(page.locator('.heading').first()).toContainText('first seen');
    await choose(page, 'Retry now');
    await confirm(page, 'Retry', 'The bank is back');

    await expect(status(page)).toHaveText('Compensated');
    await expect(answer(page)).toContainText('payment: undone.');
    expect(psql(url, `select phase, step from order_saga where id = 'ord-1005'`)).toBe('done|0');
    await search(page, 'ord-1001');
    await expect(status(page)).toHaveText('Completed');
  }));

test('the queue offers no retry for a table that is only watched, and says why', ({ page }) =>
  withOwnTable(page, false, async () => {
    await unfold(page, 'Undoing “payment” keeps failing');
    await expect(failingUndo(page)).toContainText('order ord-1006');
    await expect(failingUndo(page)).toContainText('Its source is only watched.');
    await expect(failingUndo(page).getByRole('link', { name: /^Retry/ })).toHaveCount(0);
    await expect(failingUndo(page).getByRole('checkbox')).toHaveCount(0);
  }));

test('a return is followed across three databases, and one whose event goes missing gets a case', async ({ page, shop }) => {
  await enterDemo(page, shop.url, 'Operator');
  await visit(page, `${shop.url}/workflows?flow=return&status=completed`);
  await page.getByRole('link', { name: /^Return RET-/ }).last().click();
  await expect(answer(page)).toContainText('Refund: done.');
  await expect(page.locator('.related tbody tr').filter({ hasText: 'outbox' }).locator('td:nth-child(2)')).toHaveText(['orders outbox', 'inventory outbox', 'payments outbox']);

  await visit(page, `${shop.url}/queue?flow=return`);
  await page.locator('.group').filter({ hasText: 'The event inventory/return.received is missing' }).getByRole('link', { name: /^Return RET-/ }).first().click({ timeout: 60_000 });

  await expect(status(page)).toHaveText('Stuck');
  await expect(answer(page)).toContainText('Request the return: done.');
  await expect(page.getByRole('link', { name: /Retry|Compensate/ })).toHaveCount(0);
  await visit(page, `${shop.url}/workflows?flow=subscription`);
  await expect(page.getByRole('link', { name: 'Subscription sub-1001' })).toBeVisible();
});
