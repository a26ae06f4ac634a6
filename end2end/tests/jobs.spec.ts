// What support, an operator and a manager each come to do, from landing to done.
import { readFileSync } from 'node:fs';
import { answer, choose, confirm, dialog, enterDemo, expect, group, hydrated, search, status, test as base, unfold, visit } from '../harness';
import { Team } from '../harness/team';

/** A team whose figures no other test has changed. */
const test = base.extend<{ fresh: Team }>({
  fresh: async ({}, use) => {
    const team = new Team();
    try {
      await team.open('alerts: { back_after: 1s }');
      await use(team);
    } finally {
      await team.close();
    }
  },
});

const parcel = (total: number, currency: string, rest: object): string => JSON.stringify({ total, currency, ...rest });

for (const javaScriptEnabled of [true, false]) {
  test(`support finds an order by a part of an address, sees the charge, and cancels it (scripts: ${javaScriptEnabled})`, async ({ newPage, shop }) => {
    const [page, name] = [await newPage({ javaScriptEnabled }), javaScriptEnabled ? 'quokka' : 'wombat'];
    await shop.stock('VASE', 0);
    const number = await shop.order({ sku: 'VASE', quantity: 2, email: `${name}.lee@example.com` });
    await enterDemo(page, shop.url, 'Support');
    await search(page, name);
    await expect(async () => {
      await page.reload();
      expect(await answer(page).innerText()).toContain('Waiting for stock');
    }).toPass();
    await hydrated(page);
    await expect(answer(page)).toContainText('The card was charged.');
    await expect(page.locator('.heading')).toContainText('₩50,000');
    await expect(page.getByRole('link', { name: 'Back office' })).toHaveAttribute('href', `/shop/orders/${number}`);
    await expect(page.locator('.links code')).toHaveText(/^[0-9a-f]{32}$/);
    expect(await (await page.request.get(shop.url + (await page.getByRole('link', { name: 'Runbook' }).getAttribute('href')))).text()).toContain('Restock');

    await choose(page, 'Cancel for the customer');
    await confirm(page, 'Cancel for the customer', 'She found one elsewhere');
    await expect(page.getByText('The cancellation was recorded.')).toBeVisible();
    await expect.poll(() => shop.calls(number)).toEqual(expect.arrayContaining(['refund ok', 'cancel ok']));

    const next = await shop.order({ email: `${name}.lee@example.com` });
    await search(page, next);
    await expect(page.locator('.related-workflows li')).toHaveText([new RegExp(`Order ${number}.*Same customer.email`)]);
  });
}

test('support asks for a cancellation where the flow does not allow it, and an operator sees that', async ({ newPage, fresh }) => {
  const [support, operator, { id }] = [await newPage(), await newPage(), await fresh.start('asked', '{"postcode": "00000"}')];
  await fresh.signIn(support, 'support-1', `${fresh.url}/workflows/${id}`);
  await expect(support.getByRole('link', { name: 'Cancel for the customer…' })).toHaveCount(0);
  await choose(support, 'Ask to cancel');
  await confirm(support, 'Ask to cancel', '<b>Moved house</b>');
  await expect(support.getByText('Nothing is cancelled yet.')).toBeVisible();
  await expect(status(support)).toHaveText('Blocked');
  await fresh.signIn(operator, 'operator-1');
  await expect(operator.getByRole('row', { name: /Parcel asked/ })).toContainText('Raised by support-1: “Please cancel: <b>Moved house</b>”');
  await Promise.all([support.close(), operator.close()]);
});

test('an operator sees what a cause costs, clears it, and is told next time what mended it', async ({ page, fresh }) => {
  const raise = async (key: string, total: number, currency: string) => {
    const { id } = await fresh.start(key, parcel(total, currency, { item: 'mugs' }));
    const headers = { authorization: `Bearer ${fresh.staffToken}` };
    await page.request.post(`${fresh.url}/api/v1/workflows/${id}/notes`, { headers, data: { text: 'Waiting', escalate: true } });
    return id;
  };
  await fresh.revise('steps:', 'escalate_after: 1s\nsteps:');
  fresh.shortages.add('mugs');
  for (const [key, total, currency] of [['a', 1_890_000, 'KRW'], ['b', 39_000, 'KRW'], ['c', 12.5, 'USD']] as const) {
    await fresh.start(key, parcel(total, currency, { item: 'mugs' }));
  }
  await fresh.start('d', parcel(1000, 'KRW', { postcode: '00000' }));
  await fresh.signIn(page, 'operator-1');
  await expect(page.locator('.at-stake')).toHaveText('₩1,930,000 + $12.50 is waiting in 2 causes. 4 cases are with operations.');
  const line = group(page, 'no_mugs').locator('.line');
  await expect(line).toContainText(/New.*Blocked3₩1,929,000\$12\.50.*To managers in/);
  await expect(page.locator('.row:visible')).toHaveCount(0);

  fresh.shortages.delete('mugs');
  await line.getByRole('link', { name: 'Retry 3…' }).click();
  await expect(dialog(page)).toContainText('Their amounts come to ₩1,929,000 + $12.50.');
  await confirm(page, 'Retry 3 workflows', 'Restocked');
  await expect(page.getByRole('status')).toHaveText('Finished');

  await page.getByRole('link', { name: 'Causes' }).click();
  const listed = page.getByRole('row', { name: /no_mugs/ });
  await expect(listed).toContainText('3 of 3 ended after a retry');
  await listed.getByRole('link').click();
  await page.getByLabel('What should the next person know?').fill('<i>Ring the depot first</i>');
  await page.getByRole('button', { name: 'Add note' }).click();
  await expect(page.locator('.notes li')).toContainText('<i>Ring the depot first</i>');

  fresh.shortages.add('mugs');
  await raise('e', 5000, 'KRW');
  await page.getByRole('link', { name: /^Queue/ }).click();
  await expect(line).toContainText('Back again');
  const advice = (await unfold(page, 'no_mugs')).locator('.advice');
  await expect(advice).toContainText(/Last time, on .*, 3 of 3 ended after a retry\./);
  await expect(advice.getByRole('link', { name: 'Runbook' })).toHaveAttribute('href', 'https://wiki.example.com/shipping');
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name: /CSV/ }).click()]);
  expect(readFileSync(await download.path(), 'utf8')).toMatch(/,Amount,Currency\r\n.*,1000,KRW\r\n.*,5000,KRW\r\n$/);

  await page.context().addCookies([{ name: 'sagadesk_language', value: 'ko', url: fresh.url }]);
  await page.reload();
  await expect(page.locator('.at-stake')).toContainText('6,000원');
  await page.close();
});

test('the queue is worked by keyboard, and an update leaves what is open, ticked and focused', async ({ page, fresh }) => {
  await fresh.revise('steps:', 'escalate_after: 1s\nsteps:');
  await fresh.startShortOf('mugs', 1);
  await fresh.startShortOf('bowls', 1);
  await fresh.signIn(page, 'operator-1');
  await expect(page.locator('.at-stake')).toContainText('2 cases are with operations');
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const row = page.getByRole('row', { name: /bowls-0/ });
  await press('j', 'ArrowDown', 'ArrowRight', 'ArrowDown', 'x', 't');
  await expect(row.locator('.owner')).toHaveText('operator-1');

  const [{ id, revision }] = await fresh.startShortOf('plates', 1);
  const headers = { authorization: `Bearer ${fresh.staffToken}` };
  await page.request.post(`${fresh.url}/api/v1/workflows/${id}/actions`, { headers, data: { action: 'pause', reason: 'Comes first', revision } });
  await expect(page.locator('.group').first()).toContainText('no_plates');
  await expect(row.getByRole('checkbox')).toBeChecked();
  await expect(row.getByRole('link', { name: 'Parcel bowls-0' })).toBeFocused();
  await expect(page.locator('.row:visible')).toHaveCount(1);

  await press('m');
  await expect(row.getByRole('button', { name: 'Leave' })).toBeFocused();
  await press('ArrowDown');
  await expect(row.getByRole('link', { name: 'Snooze…' })).toBeFocused();
  await press('Escape', 'ArrowLeft');
  await expect(page.locator('.row:visible')).toHaveCount(0);
  await press('a');
  await expect(dialog(page).getByRole('heading')).toHaveText('Retry 1 workflow');
  await page.keyboard.type('jam, mixed');
  await expect(dialog(page).getByLabel('Reason')).toHaveValue('jam, mixed');
  await page.close();
});

test('an operator sends the signal that a step is waiting for', async ({ page, fresh }) => {
  await fresh.revise('steps:', 'steps:\n  - { name: deposit, wait: { for: paid, within: 1h, save: { receipt: $.receipt } } }');
  const headers = { authorization: `Bearer ${fresh.staffToken}` };
  const { id } = await (await page.request.post(`${fresh.url}/api/v1/workflows`, { headers, data: { flow: 'parcel', key: 'unpaid' } })).json();
  await fresh.signIn(page, 'operator-1', `${fresh.url}/workflows/${id}`);
  await choose(page, 'Send the signal “paid”');
  await expect(dialog(page)).toContainText('Its values must include: receipt.');
  await confirm(page, 'Send the signal', 'It is on the statement');
  await expect(dialog(page).getByRole('alert')).toContainText('receipt');
  await dialog(page).getByLabel('Its values').fill('{"receipt": "R-77"}');
  await confirm(page, 'Send the signal', 'It is on the statement');
  await expect(status(page)).toHaveText('Completed');
  expect(fresh.received.get(id)?.at(-1)).toBe('{"receipt":"R-77"}');
  await page.close();
});

test('a manager lands on the money that waits, why orders are lost and what needs approval', async ({ newPage, fresh }) => {
  const [operator, page] = [await newPage(), await newPage({ timezoneId: 'America/New_York' })];
  await fresh.start('fine', parcel(1, 'KRW', {}));
  await fresh.start('waits', parcel(78_000, 'KRW', { postcode: '00000' }));
  for (const n of Array(10).keys()) await fresh.start(`lost-${n}`, parcel(0.1, 'USD', { card: 'empty' }));
  const { id } = await fresh.start('R-9', '{"postcode": "00000"}', 'refund');
  await fresh.signIn(operator, 'operator-1', `${fresh.url}/workflows/${id}`);
  await choose(operator, 'Compensate');
  await confirm(operator, 'Ask for approval', 'It was never sent');

  await visit(page, fresh.url);
  await fresh.signIn(page, 'manager-1');
  await expect(page.getByRole('link', { name: /^Money at stake/ })).toHaveText('Money at stake₩78,0001 with no amount');
  await expect(page.locator('.approvals tbody tr')).toHaveText([/refund R-9Compensate.*operator-1/]);
  await expect(page.locator('.alert')).toContainText('83% of the latest parcel workflows were refused and compensated.');
  await expect(page.getByRole('row', { name: /^parcel/ })).toContainText(/half within \d/);
  await expect(page.locator('.chart a').first()).toBeVisible();
  const loss = page.locator('.losses').getByRole('link');
  await expect(loss).toHaveText([/“pay” refused.*CardDeclined10\$1\.00$/]);
  await loss.click();
  await expect(page.locator('tbody tr')).toHaveText(Array(10).fill(/Parcel lost-\dCompensated.*\$0\.10/));

  await visit(page, `${fresh.url}/flows/parcel`);
  await page.getByRole('link', { name: '10 of the last 11 that ended had a failure' }).click();
  await expect(page.locator('tbody tr')).toHaveText(Array(10).fill(/Parcel lost-/));

  await visit(page, `${fresh.url}/dashboard`);
  await page.getByText('Other days').click();
  for (const day of ['First day', 'Last day']) await page.getByLabel(day).fill('2026-03-08');
  await page.getByRole('button', { name: 'Show' }).click();
  await expect(page.locator('.losses')).toContainText('None in this period');
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name: /CSV/ }).click()]);
  expect(readFileSync(await download.path(), 'utf8').trimEnd().split('\r\n')).toHaveLength(1 + 23);
  await Promise.all([operator.close(), page.close()]);
});
