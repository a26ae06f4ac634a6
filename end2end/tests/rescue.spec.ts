import { answer, choose, confirm, dialog, enterDemo, expect, hydrated, search, status, test, unfold } from '../harness';

const seconds = (timer: string | null) => (timer ?? '').split(':').reduce((sum, part) => sum * 60 + Number(part), 0);

test('an order short of stock is blocked, and completes by itself after a restock', async ({ page, shop }) => {
  await shop.stock('VASE', 3);
  const number = await shop.order({ sku: 'VASE', quantity: 5 });
  await enterDemo(page, shop.url, 'Operator');
  await search(page, number);
  const address = page.url();

  await expect(status(page)).toHaveText('Blocked');
  await expect(answer(page)).toContainText('Waiting for stock: 5 ordered, 3 available.');
  const tries = async () => Number(/(\d+) tries/.exec((await page.locator('.current summary').textContent()) ?? '')?.[1] ?? 0);
  const timeLeft = async () => seconds(await page.getByRole('timer').filter({ hasText: 'Time left to fix' }).locator('b').textContent());
  const [triesBefore, timeBefore] = [await tries(), await timeLeft()];
  expect(timeBefore).toBeGreaterThan(500);
  await expect.poll(tries).toBeGreaterThan(Math.max(triesBefore, 1));
  await expect.poll(timeLeft).toBeLessThan(timeBefore);

  await shop.stock('VASE', 10);
  await expect(status(page)).toHaveText('Completed');
  expect(page.url()).toBe(address);
  const calls = await shop.calls(number);
  expect(calls.filter((call) => call.endsWith('ok'))).toEqual(['create ok', 'charge ok', 'screen ok', 'reserve ok', 'ship ok']);
  expect(calls.filter((call) => !call.startsWith('reserve'))).toHaveLength(4);
});

for (const javaScriptEnabled of [true, false]) {
  test(`an operator corrects a refused postcode, ${javaScriptEnabled ? 'with' : 'without'} scripts`, async ({ newPage, shop }) => {
    const page = await newPage({ javaScriptEnabled });
    const number = await shop.order({ postcode: '00000' });
    await expect.poll(() => shop.calls(number)).toContain('ship 422');
    await enterDemo(page, shop.url, 'Operator');
    await search(page, number);
    await expect(answer(page)).toContainText('The carrier does not know the postcode 00000.');

    await choose(page, 'Fix and retry');
    await expect(dialog(page).getByRole('row', { name: /address.postcode/ })).toContainText('00000');
    await dialog(page).getByLabel('address.postcode').fill('04524');
    await confirm(page, 'Save and retry', 'The customer gave the right postcode');
    await expect(page.getByRole('status')).toHaveText('Your retry was recorded.');

    await expect(async () => {
      if (!javaScriptEnabled) await page.reload();
      await expect(status(page)).toHaveText('Completed', { timeout: 1000 });
    }).toPass();
    const entry = page.locator('.history li').filter({ hasText: 'operator-1 fixed the data' });
    await expect(entry).toContainText('The customer gave the right postcode');
    await expect(entry).toContainText('address.postcode "00000" → "04524"');
    expect((await shop.calls(number)).filter((call) => call !== 'ship 422')).toEqual(['create ok', 'charge ok', 'screen ok', 'reserve ok', 'ship ok']);
  });
}

test('compensating names the undos, and runs them last first', async ({ page, shop }) => {
  const number = await shop.order({ postcode: '00000' });
  await enterDemo(page, shop.url, 'Operator');
  await search(page, number);
  await expect(status(page)).toHaveText('Blocked');

  await choose(page, 'Compensate');
  await expect(dialog(page).getByRole('listitem')).toHaveText(['Release the stock', 'Refund the payment', 'Cancel the order']);
  await confirm(page, 'Compensate', 'The customer no longer wants it');

  await expect(status(page)).toHaveText('Compensated');
  await expect(answer(page)).toContainText('The payment was refunded.');
  expect((await shop.calls(number)).slice(-3)).toEqual(['release ok', 'refund ok', 'cancel ok']);
});

test('a refund that keeps failing is in the queue, and is marked done by hand', async ({ page, shop }) => {
  const number = await shop.order({ card: 'stolen-no-refunds' });
  await enterDemo(page, shop.url, 'Operator');
  const group = await unfold(page, 'Undoing “Charge the card” keeps failing');
  const row = group.getByRole('row').filter({ hasText: number });
  await expect(row).toContainText('Stuck', { timeout: 60_000 });
  await expect(row.getByRole('timer')).toContainText(/To managers in \d:\d\d/);
  const timer = await row.getByRole('timer').textContent();
  await expect(row.getByRole('timer')).not.toHaveText(timer ?? '');

  await row.getByRole('link', { name: number }).click();
  await expect(answer(page)).toContainText('whether “Refund the payment” went through is not known');
  await expect(page.locator('.history')).toContainText('The time for “Refund the payment” ran out');
  await choose(page, 'Mark done by hand');
  const refundsBefore = (await shop.calls(number)).filter((call) => call.startsWith('refund'));
  await confirm(page, 'Mark done', 're_4711');

  await expect(status(page)).toHaveText('Compensated');
  await expect(page.locator('.history li').filter({ hasText: 'marked “Refund the payment” done by hand' })).toContainText('re_4711');
  expect((await shop.calls(number)).slice(3)).toEqual([...refundsBefore, 'cancel ok']);
  await page.getByRole('link', { name: /^Queue/ }).click();
  await expect(page.getByRole('heading', { name: 'Queue' })).toBeVisible();
  await expect(page.getByText(number)).toHaveCount(0);
});

test('marking a failing step done stops its retries first, and asks for what it would have saved', async ({ page, shop }) => {
  const number = await shop.order({ postcode: '00000' });
  await enterDemo(page, shop.url, 'Operator');
  await search(page, number);
  await expect(status(page)).toHaveText('Blocked');

  await choose(page, 'Mark done by hand');
  await confirm(page, 'Stop the retries', 'A courier will take it');
  await dialog(page).getByLabel('Value for tracking_number').fill('COURIER-77');
  await expect(status(page)).toHaveText('Stuck');
  await confirm(page, 'Mark done', 'Courier slip 77');

  await expect(status(page)).toHaveText('Completed');
  await search(page, 'courier-77');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`Order ${number}`);
});

test('support finds an order by number and by e-mail, reads whether the card was charged, and cannot act', async ({ page, shop }) => {
  const charged = await shop.order({ email: 'charged@example.com', postcode: '00000' });
  const declined = await shop.order({ email: 'declined@example.com', card: 'declined' });
  await enterDemo(page, shop.url, 'Support');

  await page.keyboard.press('/');
  await expect(page.getByRole('searchbox')).toBeFocused();
  await search(page, ` #${charged.toLowerCase()} `);
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`Order ${charged}`);
  await expect(status(page)).toHaveText('Blocked');
  await expect(answer(page)).toContainText('The card was charged.');
  await expect(page.getByRole('link', { name: /Retry|retry|Compensate|Mark done|Pause|Resolve/ })).toHaveCount(0);
  await expect(page.locator('pre:visible')).toHaveCount(0);

  await search(page, 'Declined@Example');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`Order ${declined}`);
  await expect(answer(page)).toContainText('The card has not been charged.');

  await page.getByRole('button', { name: '한국어' }).click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`주문 ${declined}`);
  await hydrated(page);
  await expect(page.locator('.answer')).toContainText('카드 결제가 이루어지지 않았습니다.');
});

test('the demo shows an order of each kind', async ({ page, shop }) => {
  await enterDemo(page, shop.url, 'Support');
  for (const kind of ['Blocked', 'Stuck', 'Completed', 'Compensated']) {
    await page.getByRole('link', { name: new RegExp(`^${kind} [1-9]`) }).click({ timeout: 60_000 });
    await expect(page).toHaveURL(new RegExp(`status=${kind.toLowerCase()}`));
    await expect.poll(async () => [...new Set(await page.locator('tbody .pill').allTextContents())]).toEqual([kind]);
  }
});
