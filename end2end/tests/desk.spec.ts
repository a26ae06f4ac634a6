import { answer, confirm, dialog, enterDemo, expect, fromMenu, search, status, test, unfold, visit } from '../harness';

test('support answers a customer with one typed value and Enter, and copies the answer', async ({ newPage, shop }) => {
  const page = await newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
  await shop.stock('BOWL', 1);
  const number = await shop.order({ sku: 'BOWL', quantity: 2 });
  await enterDemo(page, shop.url, 'Support');

  await search(page, number);

  await expect(answer(page)).toContainText('Waiting for stock: 2 ordered, 1 available.');
  await page.getByRole('button', { name: 'Copy for the customer' }).click();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(copied).toMatch(new RegExp(`^Order ${number}: It is taking longer than usual\\.\nWe are waiting for stock\\..*The card was charged\\.`));
  expect(copied).not.toContain('StockShortage');
});

for (const javaScriptEnabled of [true, false]) {
  test(`support reveals a private field and escalates an ended order, ${javaScriptEnabled ? 'with' : 'without'} scripts`, async ({ newPage, shop }) => {
    const [page, operator] = [await newPage({ javaScriptEnabled }), await newPage()];
    const number = await shop.order({});
    await enterDemo(operator, shop.url, 'Operator');
    await search(operator, number);
    await expect(status(operator)).toHaveText('Completed');
    const phoneOn = (on: typeof page) => on.locator('.payload dt:text-is("customer.phone") + dd');
    const phone = (await phoneOn(operator).textContent()) ?? '';
    expect(phone).toMatch(/^010-/);
    await enterDemo(page, shop.url, 'Support');
    await search(page, number);
    expect(await (await page.request.get(page.url())).text()).not.toContain(phone);

    await phoneOn(page).getByRole('button', { name: 'Show' }).click();
    await expect(phoneOn(page)).toHaveText(phone);

    await page.getByLabel('Add a note…').fill('<b>It never arrived</b>');
    await page.getByRole('button', { name: 'Escalate' }).click();
    await expect(page.locator('.notes li')).toContainText('<b>It never arrived</b>');
    await expect(page.getByLabel('Add a note…')).toHaveValue('');
    await operator.getByRole('link', { name: 'Close the case…' }).click();
    await confirm(operator, 'Close the case', 'A new parcel is on its way');
    await expect(operator.locator('.case')).toContainText('Case closed');
  });
}

test('an update does not wipe a half-typed note', async ({ page, shop }) => {
  await shop.stock('JUG', 0);
  const number = await shop.order({ sku: 'JUG' });
  await enterDemo(page, shop.url, 'Support');
  await search(page, number);
  await expect(status(page)).toHaveText('Blocked');
  await page.getByLabel('Add a note…').pressSequentially('The customer will wa');

  await shop.stock('JUG', 5);

  await expect(status(page)).toHaveText('Completed');
  await page.keyboard.type('it');
  await expect(page.getByLabel('Add a note…')).toHaveValue('The customer will wait');
});

test('an operator retries one row of an open cause in two clicks', async ({ page, team }) => {
  const { id } = await team.start('two-clicks', '{"postcode": "00000"}');
  await team.signIn(page, 'operator-1');
  await unfold(page, 'UnknownPostcode');
  await page.getByRole('row').filter({ hasText: 'two-clicks' }).getByRole('link', { name: 'Retry…' }).click();
  await expect(dialog(page).getByLabel('Reason')).toBeFocused();
  await page.keyboard.type('The depot says that it is mended');
  await dialog(page).getByRole('button', { name: 'Retry' }).click();

  await expect.poll(() => team.received.get(id)?.length).toBe(3);
});

test('a case is taken, snoozed and assigned', async ({ newPage, team }) => {
  const { id } = await team.start('owned', '{"postcode": "00000"}');
  const [operator, manager] = [await newPage(), await newPage()];
  await team.signIn(operator, 'operator-2');
  await visit(operator, `${team.url}/workflows/${id}`);
  await operator.getByLabel('Add a note…').fill('Please look');
  await operator.getByRole('button', { name: 'Escalate' }).click();
  await operator.getByRole('button', { name: 'Take' }).click();
  await expect(operator.locator('.case dt:text-is("Owner") + dd')).toHaveText('operator-2');

  await operator.getByRole('link', { name: /^Queue/ }).click();
  await operator.getByRole('link', { name: 'Mine 1' }).click();
  await fromMenu(operator.getByRole('row').filter({ hasText: 'Parcel owned' }), 'Snooze…');
  await confirm(operator, 'Snooze', 'The customer calls back at five');
  await expect(operator.getByRole('link', { name: 'Snoozed 1' })).toBeVisible();
  await expect(operator.getByText('Parcel owned')).toHaveCount(0);

  await team.signIn(manager, 'manager-1');
  await visit(manager, `${team.url}/queue?snoozed=true`);
  await fromMenu(manager.getByRole('row').filter({ hasText: 'Parcel owned' }), 'Assign…');
  await dialog(manager).getByRole('combobox').selectOption('operator-1');
  await confirm(manager, 'Assign', 'Shift change');
  await expect(manager.getByRole('row').filter({ hasText: 'Parcel owned' })).toContainText('operator-1');
});

test('one field of a 900 KB payload is fixed, and the rest is unchanged', async ({ page, team }) => {
  const lines = Array.from({ length: 9000 }, (_, n) => `{"n":${n},"big":9007199254740993,"memo":"${'가'.repeat(19)}"}`).join(',');
  const payload = (postcode: string) => `{"lines":[${lines}],"postcode":"${postcode}"}`;
  expect(Buffer.byteLength(payload('00000'))).toBeGreaterThan(880_000);
  const { id } = await team.start('large', payload('00000'));
  await team.signIn(page, 'operator-1');
  await visit(page, `${team.url}/workflows/${id}?action=fix`);
  expect((await page.content()).length).toBeLessThan(150_000);

  await dialog(page).getByLabel('postcode', { exact: true }).fill('04524');
  await confirm(page, 'Save and retry', 'typo');

  await expect(status(page)).toHaveText('Completed');
  expect(team.received.get(id)?.at(-1) === payload('04524')).toBe(true);
});
