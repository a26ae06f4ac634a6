import { confirm, dialog, enterDemo, expect, search, status, test, visit } from '../harness';

test('a parked message is retried, and its alert clears', async ({ page, shop }) => {
  await enterDemo(page, shop.url, 'Operator');
  const number = await shop.order({ refuse_events: 'on' });
  await visit(page, `${shop.url}/outbox`);
  const parked = page.locator('.parked tbody tr');
  const mine = parked.filter({ hasText: number });
  await expect(mine.first()).toContainText('413', { timeout: 60_000 });
  await expect(page.locator('.alert').first()).toContainText('has a message unpublished for');
  await visit(page, `${shop.url}/queue?late=true`);
  await expect(page.locator('.group').filter({ hasText: 'Parked messages' }).getByText(number).first()).toBeVisible();

  // The demo parks messages of its own, and the alert stays until those have gone too.
  await shop.post('sink', { health: 'up' });
  await expect(async () => {
    await visit(page, `${shop.url}/outbox`);
    if (await parked.count()) {
      await parked.first().getByRole('link', { name: 'Retry…' }).click();
      await expect(dialog(page)).toContainText('The message is sent again now.');
      await confirm(page, 'Retry', 'The consumer is mended');
      await expect(status(page)).toHaveText('Delivered');
      throw new Error('there may be more');
    }
    await expect(page.locator('.alert')).toHaveCount(0, { timeout: 8000 });
  }).toPass({ intervals: [0] });

  await search(page, number);
  const messages = page.locator('.related tbody tr').filter({ hasText: 'outbox' });
  await expect(messages.first()).toBeVisible();
  await expect(messages.filter({ hasNotText: 'Delivered' })).toHaveCount(0);
});

test('a broken sink shows its age and an alert, and recovers by itself', async ({ page, shop }) => {
  await enterDemo(page, shop.url, 'Support');
  await shop.post('sink', { health: 'down' });
  const number = await shop.order({});
  await visit(page, `${shop.url}/outbox/orders`);
  await expect(status(page)).toHaveText('Sink down');
  await expect(page.locator('.alert').filter({ hasText: 'The orders outbox has a message unpublished' })).toBeVisible();
  expect(await (await fetch(`${shop.url}/metrics`)).text()).toContain('sagadesk_alert{kind="oldest_unpublished",source="orders"} 1');

  await shop.post('sink', { health: 'up' });
  await expect(page.getByRole('row').filter({ hasText: number }).first()).toContainText('Delivered', { timeout: 60_000 });
  await expect(status(page)).not.toHaveText('Sink down');
});

test('an order leads to its keys and messages, and a message is replayed', async ({ page, shop }) => {
  const number = await shop.order({});
  await enterDemo(page, shop.url, 'Operator');
  await search(page, number);
  await page.locator('.related').getByRole('link', { name: 'Charge the card' }).click();
  await expect(page.locator('.key')).toContainText('Reply stored');
  await expect(page.locator('.key pre')).toContainText('pay_');

  await page.goBack();
  await page.locator('.related tr').filter({ hasText: 'Delivered' }).first().getByRole('link').click();
  await page.getByRole('link', { name: 'Replay…' }).click();
  await confirm(page, 'Replay', 'The consumer lost it');
  await expect(page.getByRole('status')).toHaveText('The message will be sent again.');
  await expect(status(page)).toHaveText('Delivered');
});

test('all of the parked messages are retried at once', async ({ page, shop }) => {
  await enterDemo(page, shop.url, 'Operator');
  const number = await shop.order({ refuse_events: 'on' });
  await visit(page, `${shop.url}/outbox/orders?state=parked`);
  await expect(page.getByRole('row').filter({ hasText: number }).first()).toBeVisible({ timeout: 60_000 });
  await shop.post('sink', { health: 'up' });

  await page.getByRole('link', { name: /^Retry \d+ parked/ }).click();
  await confirm(page, 'Retry', 'The consumer is mended');

  await expect(page.getByRole('status')).toHaveText('The parked messages will be sent again.');
  await expect(page.getByRole('row').filter({ hasText: number }).first()).toContainText('Delivered');
});
