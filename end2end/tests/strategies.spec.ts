import { answer, choose, confirm, dialog, enterDemo, expect, search, status, test, visit } from '../harness';
import { Team } from '../harness/team';

test('holds count down, and are cancelled in one order and confirmed in another', async ({ page, shop }) => {
  const [cancelled, confirmed] = [await shop.order({ holds: 'on', postcode: '00000' }), await shop.order({ holds: 'on', postcode: '00000' })];
  await enterDemo(page, shop.url, 'Operator');

  await search(page, cancelled);
  await expect(answer(page)).toContainText('The amount is held on the card, not yet charged.');
  await expect(answer(page).getByRole('timer').filter({ hasText: 'Hold lapses in' })).toContainText(/[34]:\d\d/);
  await choose(page, 'Compensate');
  await expect(dialog(page).getByRole('listitem')).toHaveText(['Put the stock back', 'Lift the hold on the card']);
  await confirm(page, 'Compensate', 'The customer has moved');
  await expect(status(page)).toHaveText('Compensated');
  await expect(answer(page)).toContainText('The hold on the card was lifted.');
  expect((await shop.calls(cancelled)).filter((call) => call.endsWith('ok'))).toEqual(['screen ok', 'authorize ok', 'hold ok', 'release ok', 'void ok']);

  await search(page, confirmed);
  await choose(page, 'Fix and retry');
  await dialog(page).getByLabel('address.postcode', { exact: true }).fill('04524');
  await confirm(page, 'Save and retry', 'Corrected by phone');
  await expect(status(page)).toHaveText('Completed');
  await expect(answer(page)).toContainText('The card was charged.');
  expect((await shop.calls(confirmed)).slice(-3)).toEqual(['ship ok', 'capture ok', 'keep ok']);
});

test('the Flows page shows what changed, and moves the workflows left on an old version', async ({ page }) => {
  const team = new Team();
  try {
    await team.open();
    const [one] = await team.startShortOf('mugs', 3);
    await team.revise('depot/ship', 'depot/send');
    await team.signIn(page, 'operator-1', `${team.url}/workflows/${one.id}`);
    await choose(page, 'Move to the current version');
    await confirm(page, 'Move', 'The path was wrong');
    await expect(status(page)).toHaveText('Completed');

    await visit(page, `${team.url}/flows`);
    await expect(page.getByText('2 on other versions')).toBeVisible();
    await page.getByRole('link', { name: 'Parcel' }).click();
    await expect(page.getByRole('row').filter({ hasText: 'Current' })).toContainText('steps.ship.run "POST depot/ship" → "POST depot/send"');
    await expect(page.locator('.diagram li').filter({ hasText: 'Point of no return' })).toContainText('depot/send');
    await choose(page, 'Move to v2');
    await confirm(page, 'Move 2 workflows', 'The path was wrong');

    await expect(page.getByRole('row').filter({ hasText: /Moved.*Completed/ })).toHaveCount(2);
  } finally {
    await page.close();
    await team.close();
  }
});
