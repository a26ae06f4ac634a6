import { answer, choose, confirm, dialog, enterDemo, expect, status, test, visit } from '../harness';

test('an operator sees which line of a basket is short, and mends that line alone', async ({ page, shop }) => {
  test.slow();
  await enterDemo(page, shop.url, 'Operator');
  await visit(page, `${shop.url}/workflows?flow=basket&step=reserve&status=blocked`);
  await page.getByRole('link', { name: /^Basket/ }).first().click({ timeout: 90_000 });
  await expect(answer(page)).toContainText('Waiting for LAMP');
  await expect(answer(page)).toContainText('2 of 3 items are reserved.');
  await expect(answer(page)).toContainText('The card was charged.');
  const basket = page.url();

  await page.locator('.branches').getByRole('link', { name: 'Reserve the lines' }).click();
  await expect(page.locator('.branches li')).toHaveText([/LAMP.*Blocked.*refused/s, /MUG.*Done/s, /KETTLE.*Done/s]);
  await page.getByRole('link', { name: 'Open the branch' }).click();
  await choose(page, 'Fix and retry');
  await dialog(page).getByLabel('item.sku', { exact: true }).fill('TOWEL');
  await confirm(page, 'Save and retry', 'The customer takes towels');

  await visit(page, basket);
  await expect(status(page)).toHaveText('Completed');
  await expect(answer(page)).toContainText('Every item is reserved.');

  await visit(page, `${shop.url}/flows/basket`);
  await expect(page.locator('.diagram > li > .fork > .arm')).toHaveCount(2);
  await expect(page.locator('.diagram .each')).toContainText(/Reserve the stock.*here now.*usually .* of the last/s);
});
