import { readFileSync } from 'node:fs';
import type { Page } from '@playwright/test';
import { choose, confirm, expect, hydrated, status, test, visit } from '../harness';
import { Team } from '../harness/team';

async function exported(page: Page): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name: /CSV/ }).click()]);
  return readFileSync(await download.path(), 'utf8');
}

test('a manager lands on what is late and who has it, and each figure leads to its list', async ({ newPage }) => {
  const [team, operator, page] = [new Team(), await newPage(), await newPage({ timezoneId: 'Asia/Seoul' })];
  try {
    await team.open();
    await team.start('fine', '{}');
    await team.signIn(operator, 'operator-1');
    for (const { id } of await team.startShortOf('mugs', 3)) {
      await visit(operator, `${team.url}/workflows/${id}`);
      await choose(operator, 'Pause');
      await confirm(operator, 'Pause', 'Asking the depot');
      await expect(status(operator)).toHaveText('Stuck');
    }
    await operator.getByRole('button', { name: 'Take' }).click();

    await visit(page, team.url);
    await team.signIn(page, 'manager-1');

    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Dashboard');
    await expect(page.getByRole('link', { name: 'Open cases' })).toHaveText('Open cases32 without an owner');
    await expect(page.getByText('Asia/Seoul')).toBeVisible();
    await page.locator('.chart a').last().hover();
    await expect(page.locator('.chart .tip:visible')).toContainText(/[123] opened/);
    const lists = [['Open cases', 3], ['With operations', 3], ['Cases opened', 3], ['Time to take', 1], ['operator-1', 1], ['Nobody', 2], ['25%', 1]] as const;
    for (const [figure, rows] of lists) {
      await visit(page, `${team.url}/dashboard`);
      await page.getByRole('link', { name: figure }).click();
      await expect(page.getByRole('heading', { level: 1 })).not.toHaveText('Dashboard');
      await expect(page.locator('tbody:not(.group) tr, .group .row'), figure).toHaveCount(rows);
    }

    await visit(page, `${team.url}/dashboard`);
    await page.getByRole('link', { name: 'Last 7 days' }).click();
    await expect(page.locator('.chart li')).toHaveCount(7);
    const lines = (await exported(page)).trimEnd().split('\r\n');
    expect(lines[0]).toBe('\ufeffFrom (Asia/Seoul),Until (Asia/Seoul),Cases opened,Cases closed');
    expect(lines.slice(1).map((line) => line.slice(11, 19))).toEqual(Array(7).fill('00:00:00'));
  } finally {
    await Promise.all([operator.close(), page.close()]);
    await team.close();
  }
});

test('the audit is searched, and its export keeps Korean and formulas as text', async ({ page, team }) => {
  const { id } = await team.start('=HYPERLINK("x")', '{"postcode": "00000"}');
  await team.signIn(page, 'manager-1', `${team.url}/workflows/${id}`);
  await choose(page, 'Pause');
  await confirm(page, 'Pause', '=고객 요청, 확인 중');
  await expect(status(page)).toHaveText('Stuck');

  await page.getByRole('link', { name: 'Audit' }).click();
  await page.getByLabel('Person, action, order or reason').fill('고객 요청');
  await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);
  await hydrated(page);

  await expect(page.locator('tbody tr')).toHaveText([/manager-1.*Paused.*=고객 요청, 확인 중/]);
  expect(await exported(page)).toMatch(/^\ufeffWhen .*\r\n[^\r]*,manager-1,Paused,.*,"'=고객 요청, 확인 중",.*\r\n$/);
  for (const list of ['workflows', 'queue', 'cases']) {
    await visit(page, `${team.url}/${list}`);
    expect(await exported(page), list).toContain(`parcel,"'=HYPERLINK(""x"")"`);
  }
});

test('support can export neither the audit nor a private value', async ({ page, shop }) => {
  const number = await shop.order({ email: 'kept.private@example.com', postcode: '00000' });
  await visit(page, shop.url);
  await page.getByRole('button', { name: /^Support/ }).click();
  await expect(page.getByRole('row').filter({ hasText: number })).toContainText('Blocked');

  const file = await exported(page);

  expect(file).toContain(number);
  expect(file).not.toContain('kept.private');
  expect((await page.request.get(`${shop.url}/exports/audit.csv`)).status()).toBe(403);
});
