// What the desk says must be so, and what a person has opened must stay.
import { answer, choose, confirm, dialog, enterDemo, expect, fromMenu, search, status, test, unfold, visit } from '../harness';

test('support copies a text with nothing meant for staff, and is shown it when the browser refuses', async ({ newPage, shop }) => {
  const number = await shop.order({ card: 'stolen' });
  const page = await newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
  await enterDemo(page, shop.url, 'Support');
  await search(page, number.slice(-4));
  await expect(status(page)).toHaveText('Compensated');
  await expect(answer(page).getByRole('heading')).toContainText('The card is reported stolen.');

  await page.getByRole('button', { name: 'Copy for the customer' }).click();
  await expect(page.getByRole('button', { name: 'Copied' })).toBeVisible();
  const text = `Order ${number}: It did not go ahead.\nThe order was cancelled. The payment was refunded. No stock has been reserved. The shipment has not been booked.`;
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(text);

  await page.evaluate(() => { navigator.clipboard.writeText = () => Promise.reject(new Error('refused')); });
  await page.getByRole('button', { name: 'Copy for the customer' }).click();
  await expect(answer(page).getByRole('alert')).toContainText(text);
  await expect(page.getByRole('button', { name: 'Copied' })).toHaveCount(0);
});

test('rows that a person opened stay open, and no others open, as updates come', async ({ newPage, team }) => {
  const [operator, manager] = [await newPage(), await newPage()];
  const { id } = await team.start('opened', '{"postcode": "00000"}');
  await team.signIn(operator, 'operator-1');
  await team.signIn(manager, 'manager-1');
  await visit(operator, `${team.url}/workflows/${id}`);
  await operator.locator('.timeline summary').first().click();
  await choose(operator, 'Pause');
  await confirm(operator, 'Pause', 'The first record');
  await visit(manager, `${team.url}/audit?workflow=${id}`);
  await manager.getByText('Details').click();
  await manager.mouse.move(0, 0);

  await choose(operator, 'Fix and retry');
  await dialog(operator).getByRole('textbox', { name: 'postcode' }).fill('04524 ');
  await confirm(operator, 'Save and retry', 'The second record');

  await expect(status(operator)).toHaveText('Completed');
  await expect(operator.locator('.timeline details').first()).toHaveAttribute('open');
  await expect(manager.getByRole('row', { name: /The second record/ }).locator('details')).not.toHaveAttribute('open');
  await expect(manager.getByRole('row', { name: /The first record/ }).locator('details')).toHaveAttribute('open');
  expect(team.received.get(id)?.at(-1)).toContain('"04524"');
  await operator.reload();
  await expect(status(operator)).toHaveText('Completed');
  await expect(operator.getByText('Your retry was recorded.')).toHaveCount(0);
});

test("ending a colleague's pause warns first, and the loser of two Takes is told", async ({ newPage, team }) => {
  const [first, second] = [await newPage(), await newPage()];
  const { id } = await team.start('held-by-one', '{"postcode": "00000"}');
  await team.signIn(first, 'operator-1');
  await team.signIn(second, 'operator-2');
  await visit(first, `${team.url}/workflows/${id}`);
  await choose(first, 'Pause');
  await confirm(first, 'Pause', 'Sending it by courier');
  await unfold(second, 'held-by-one');
  const row = second.getByRole('row', { name: /held-by-one/ });
  await expect(row).toContainText('Paused by operator-1: “Sending it by courier”');

  await second.route('**/console/queue', () => {});
  await first.getByRole('button', { name: 'Take' }).click();
  await expect(first.getByRole('button', { name: 'Leave' })).toBeVisible();
  await row.getByRole('button', { name: 'Take' }).click();
  await expect(second.getByRole('alert')).toHaveText('operator-1 took this case first.');
  await fromMenu(row, 'Snooze…');
  await expect(dialog(second).getByRole('heading')).toHaveText('Snooze · Parcel held-by-one');

  await visit(second, `${team.url}/workflows/${id}`);
  await choose(second, 'Retry now');
  await expect(dialog(second)).toContainText('operator-1 paused this workflow: “Sending it by courier”');
  await confirm(second, 'Retry', 'Mended');
  await expect(dialog(second).getByRole('checkbox')).toBeFocused();
  expect((await team.workflow(id)).status).toBe('stuck');
});

test('compensating past a step with no undo that is in doubt says what must be stated first', async ({ page, team }) => {
  const { id } = await team.start('in-doubt', '{"postcode": "unanswered"}');
  await team.signIn(page, 'operator-1');
  await visit(page, `${team.url}/workflows/${id}`);
  await expect(answer(page).getByRole('heading')).toHaveText('Whether “ship” went through is not known.');

  await choose(page, 'Compensate');
  await confirm(page, 'Stop the retries', 'Checking with the depot');
  await expect(dialog(page)).toContainText('Compensating is possible only once you have checked with the service');
  await dialog(page).getByLabel('it was not applied').check();
  await confirm(page, 'Compensate', 'The depot has nothing');
  await expect(status(page)).toHaveText('Compensated');
});

test('a paused service stops the timers', async ({ page, team }) => {
  const { id } = await team.start('timer', '{"postcode": "00000"}');
  const send = (action: string) =>
    page.request.post(`${team.url}/api/v1/services/depot/actions`, { headers: { authorization: `Bearer ${team.staffToken}` }, data: { action, reason: 'Outage' } });
  await team.signIn(page, 'operator-1');
  await visit(page, `${team.url}/workflows/${id}`);

  await send('pause');
  try {
    await expect(answer(page)).toContainText('Time left to fixStopped');
    await expect(answer(page)).toContainText('Calls to depot are paused.');
    await expect(answer(page)).not.toContainText('Next try');
  } finally {
    await send('resume');
  }
});

test('a value with a percent sign is looked up as it was typed, by address and by link', async ({ page, team }) => {
  const key = 'user%40example.com:charge';
  await team.start(`${key}-1`, '{}');
  await team.start(`${key}-2`, '{}');
  await team.signIn(page, 'support-1');

  await visit(page, `${team.url}/idempotency?key=${encodeURIComponent(key)}`);
  await expect(page.getByLabel('Idempotency key')).toHaveValue(key);
  await search(page, key);
  await page.getByRole('link', { name: /^Completed 2/ }).click();
  await expect(page).toHaveURL(/status=completed/);
  await expect(page.getByRole('heading', { level: 1 })).toContainText(key);
  await expect(page.locator('tbody tr')).toHaveCount(2);
});

test('a figure of the dashboard leads to a list with that figure and its filter', async ({ page, team }) => {
  const { id } = await team.start('counted', '{}');
  await page.request.post(`${team.url}/api/v1/workflows/${id}/notes`, { headers: { authorization: `Bearer ${team.staffToken}` }, data: { text: 'Look', escalate: true } });
  await team.signIn(page, 'manager-1');
  for (const [name, total] of [[/^Open cases/, '.chip[aria-current] b'], [/^Cases opened/, '.heading .pill']] as const) {
    await visit(page, `${team.url}/dashboard`);
    const figure = page.locator('.headline').getByRole('link', { name });
    const count = await figure.locator('b').textContent();
    await figure.click();
    await expect(page.locator(total)).toHaveText(count ?? '');
  }
});
