// What happens with nobody at the desk: rules, working hours and notices.
import { createServer } from 'node:http';
import AxeBuilder from '@axe-core/playwright';
import type { Page } from '@playwright/test';
import { expect, test, visit } from '../harness';
import { freePort } from '../harness/port';
import { Team } from '../harness/team';

async function hasNothingSerious(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  expect(violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')).toEqual([]);
}

test("a cause's page says what its rule has done, and when it has given up", async ({ page }) => {
  const team = new Team();
  try {
    await team.open('rules: [{ name: restocked, if: { flow: parcel, step: ship }, then: retry, at_most: 1 }]');
    await team.revise('retry: { first: 1h }', 'retry: { first: 100ms }\n    fix_within: 500ms');
    await team.startShortOf('lamp', 2);
    const cases = await page.request.get(`${team.url}/api/v1/cases`, { headers: { authorization: `Bearer ${team.staffToken}` } });
    const { items } = (await cases.json()) as { items: { cause_id: string }[] };
    await team.signIn(page, 'operator-1', `${team.url}/causes/${items[0]?.cause_id}`);

    const rules = page.getByRole('region', { name: 'Rules' });
    await expect(rules).toContainText('Retries so far: 2.', { timeout: 30_000 });
    await expect(rules).toContainText('Out of tries, and left to a person: 2');
    await hasNothingSerious(page);
  } finally {
    await team.close();
  }
});

test('an admin tests each sink, and reads why one did not take it', async ({ page }) => {
  const [team, port] = [new Team(), await freePort()];
  const receiver = createServer((_, response) => response.writeHead(202).end()).listen(port, '127.0.0.1');
  try {
    await team.open(`sinks:
  pager: { pagerduty: key, url: "http://127.0.0.1:${port}" }
  mail: { smtp: "smtp://127.0.0.1:${await freePort()}", from: desk@example.com, to: ops@example.com }`);
    await team.signIn(page, 'admin-1');
    await visit(page, `${team.url}/settings`);
    const row = (name: string) => page.getByRole('region', { name: 'Sinks' }).getByRole('row').filter({ hasText: name });
    await expect(row('pager')).toContainText('Not tested');

    await row('pager').getByRole('button', { name: 'Send a test' }).click();
    await expect(row('pager')).toContainText('Accepted');
    await row('mail').getByRole('button', { name: 'Send a test' }).click();
    await expect(row('mail')).toContainText(/Not delivered.*refused/);
    await hasNothingSerious(page);
  } finally {
    await team.close();
    receiver.close();
  }
});
