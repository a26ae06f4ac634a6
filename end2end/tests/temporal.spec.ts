import { answer, choose, confirm, dialog, expect, search, status, test, unfold } from '../harness';
import { Team } from '../harness/team';
import { Temporal } from '../harness/temporal';

const [temporal, team] = [new Temporal(), new Team()];

test.beforeAll(async () => {
  await temporal.open();
  await team.open(`sources:
  prod:
    temporal: http://${temporal.address}
    writable: true
    workflows:
      - type: orderWorkflow
        flow: order
        title: Order
        search: [email]
        steps:
          - { activity: chargeCard, title: Charge the card, undo: refundCard, says: { done: The card was charged., undone: The card was refunded. } }
          - { activity: reserveStock, title: Reserve stock }`);
});

test.afterAll(async () => {
  await team.close();
  await temporal.close();
});

test('an order on Temporal that is short of stock is found, and completes in the same run after a retry', async ({ page }) => {
  const order = await temporal.order('1042', { email: 'kim@example.com', sku: 'lamp' });
  await team.signIn(page, 'operator-1');
  await (await unfold(page, 'StockShortage: no # left')).getByRole('link', { name: 'Order 1042' }).click();
  await expect(status(page)).toHaveText('Blocked');
  await expect(answer(page)).toContainText('The card was charged.');
  await expect(answer(page).getByRole('timer')).toHaveText([/^Next try\d+:\d\d$/, /^Time left to fix\d+:\d\d$/]);
  await expect(page.locator('.timeline .current')).toContainText('2 tries · StockShortage');
  await page.getByText('Others', { exact: true }).click();
  await expect(page.locator('.excuses')).toContainText('The configuration names no signal that takes a fix.');

  temporal.inStock.add('lamp');
  await choose(page, 'Retry now');
  await confirm(page, 'Retry', 'Restocked');
  await expect(status(page)).toHaveText('Completed');
  await expect(page.locator('.heading').first()).toContainText(order.firstExecutionRunId);
  expect(await order.describe()).toMatchObject({ runId: order.firstExecutionRunId, status: { name: 'COMPLETED' } });
  expect(temporal.done.filter((step) => step.startsWith('kim'))).toEqual(['chargeCard', 'reserveStock', 'bookCourier'].map((step) => `kim@example.com ${step}`));
});

test('an order that is cancelled and refunds itself reads as compensated, though Temporal says completed', async ({ page }) => {
  const order = await temporal.order('1043', { email: 'lee@example.com', sku: 'desk' });
  await team.signIn(page, 'operator-1');
  await search(page, '1043');
  await expect(status(page)).toHaveText('Blocked');
  await choose(page, 'Compensate');
  await expect(dialog(page)).toContainText('cancelled on Temporal');
  await confirm(page, 'Compensate', 'The customer will not wait');
  await expect(status(page)).toHaveText('Compensated');
  await expect(answer(page)).toContainText('The card was refunded.');
  expect((await order.describe()).status.name).toBe('COMPLETED');
});
