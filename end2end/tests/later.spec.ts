import { createHmac } from 'node:crypto';
import { answer, choose, confirm, dialog, enterDemo, expect, search, status, test, visit } from '../harness';
import { Team } from '../harness/team';

const INBOUND = 'inbound: { carrier: { verify: { hmac: s3cret }, flow: booking, key: $.order, signal: booked } }';
const FLOW = `
name: booking
steps:
  - name: book
    title: Book the parcel
    when: { $.method: parcel }
    run:
      call: POST depot/book
      replies:
        - { if: { $.state: BOOKED }, then: done }
        - { if: { status: 200 }, then: pending }
      pending: { signal: booked, within: 2h }
    undo: POST depot/cancel
  - { name: label, title: Print the label, run: POST depot/ship, undo: none, optional: true, on_refusal: fix, retry: { first: 1h } }
`;

test('an order waits for a webhook, says which rule decided, and goes on without an optional step', async ({ page }) => {
  const team = new Team();
  const notify = (order: string, secret: string) => {
    const body = JSON.stringify({ order, state: 'BOOKED' });
    return fetch(`${team.url}/inbound/carrier`, { method: 'POST', body, headers: { 'x-signature': createHmac('sha256', secret).update(body).digest('hex') } });
  };
  try {
    await team.open(INBOUND);
    const admin = { authorization: `Bearer ${team.binary.run(['token', 'create', 'deploy', '--role', 'admin'])}` };
    expect((await fetch(`${team.url}/api/v1/flows/booking`, { method: 'PUT', body: FLOW, headers: admin })).ok).toBe(true);
    const start = JSON.stringify({ flow: 'booking', key: '1042', payload: { method: 'parcel', postcode: '00000' } });
    expect((await fetch(`${team.url}/api/v1/workflows`, { method: 'POST', body: start, headers: admin })).status).toBe(201);
    await team.signIn(page, 'operator-1');
    await search(page, '1042');
    const workflow = page.url();

    await expect(answer(page)).toContainText('Waiting to hear how “Book the parcel” ends.');
    await expect(answer(page)).toContainText('Book the parcel: taken; how it ends is not yet known.');
    await expect(page.locator('.history')).toContainText("By the call's rule 2: pending if the HTTP status is 200.");
    await page.locator('.timeline .current summary').click();
    await expect(page.getByText('This step runs only when method is parcel.')).toBeVisible();

    expect([(await notify('1042', 'guess')).status, (await notify('9999', 's3cret')).status]).toEqual([401, 200]);
    await visit(page, `${team.url}/services`);
    await expect(page.getByRole('row').filter({ hasText: 'POST /inbound/carrier' }).locator('.figure')).toHaveText(['1', '1', '1']);
    await expect(page.getByRole('row').filter({ hasText: '9999' })).toContainText('No workflow of booking has this key.');
    await choose(page, 'Discard');
    await confirm(page, 'Discard', 'Another shop');
    await expect(page.getByText('9999')).toHaveCount(0);

    await notify('1042', 's3cret');
    await visit(page, workflow);
    await expect(answer(page)).toContainText('The step is optional.');
    await choose(page, 'Skip');
    await expect(dialog(page)).toContainText('The workflow goes on without “Print the label”.');
    await confirm(page, 'Skip it', 'Written by hand');
    await expect(status(page)).toHaveText('Completed');
    await expect(answer(page)).toContainText('It is complete, without: Print the label.');

    await visit(page, `${team.url}/flows/booking`);
    await expect(page.locator('.diagram')).toContainText('only when method is parcel · may be pending for 2h, until the signal booked');
  } finally {
    await page.close();
    await team.close();
  }
});

test("the demo's bank declines one transfer in a 200, and tells of another's deposit later", async ({ page, shop }) => {
  test.slow();
  await enterDemo(page, shop.url, 'Support');
  for (const [ending, words] of [['compensated', 'The bank declined the transfer.'], ['completed', 'Your transfer has arrived.']]) {
    await visit(page, `${shop.url}/workflows?flow=transfer&status=${ending}`);
    await page.getByRole('link', { name: /^Order by transfer/ }).first().click({ timeout: 90_000 });
    await expect(answer(page)).toContainText(words);
  }
});
