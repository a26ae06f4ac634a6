import { choose, confirm, dialog, expect, group, hydrated, status, test, unfold, visit } from '../harness';

test('an operator retries all with one cause in two clicks, and sees each result', async ({ page, team }) => {
  const [mugs] = await Promise.all([team.startShortOf('mugs', 13), team.startShortOf('bowls', 2)]);
  team.shortages.delete('mugs');
  await team.signIn(page, 'operator-1');

  await group(page, 'no_mugs').getByRole('link', { name: 'Retry 13…' }).click();
  await expect(dialog(page).getByRole('listitem')).toHaveCount(13);
  await expect(dialog(page).getByLabel('Reason')).toBeFocused();
  await page.keyboard.type('Restocked');
  await dialog(page).getByRole('button', { name: 'Retry 13 workflows' }).click();

  await expect(page.getByRole('status')).toHaveText('Finished');
  await expect(page.getByRole('row').filter({ hasText: /Went on.*Completed/ })).toHaveCount(13);
  expect(mugs.map(({ id }) => team.received.get(id)?.length)).toEqual(Array(13).fill(3));
  await page.getByRole('link', { name: 'Back to the queue' }).click();
  await expect(group(page, 'no_bowls')).toBeVisible();
  await expect(group(page, 'no_mugs')).toHaveCount(0);
});

test('a workflow links to the others with its cause, if there are any', async ({ page, team }) => {
  const [[fork], [knife]] = await Promise.all([team.startShortOf('forks', 3), team.startShortOf('knives', 1)]);
  const link = page.getByRole('link', { name: /^\d+ others? ha(s|ve) this cause$/ });
  await team.signIn(page, 'support-1', `${team.url}/workflows/${knife.id}`);
  await expect(status(page)).toHaveText('Blocked');
  await expect(link).toHaveCount(0);

  await visit(page, `${team.url}/workflows/${fork.id}`);
  await expect(link).toHaveText('2 others have this cause');
  await link.click();
  await expect(page.locator('.group .row:visible')).toHaveCount(3);
  await expect(group(page, 'no_forks')).toBeVisible();
});

for (const javaScriptEnabled of [true, false]) {
  test(`ticked rows are compensated, and one that moved on is skipped (scripts: ${javaScriptEnabled})`, async ({ newPage, team }) => {
    const [item, page, other] = [javaScriptEnabled ? 'plates' : 'spoons', await newPage({ javaScriptEnabled }), await newPage()];
    const [undone, moved, unticked] = await team.startShortOf(item, 3);
    await team.signIn(page, 'operator-1');
    await team.signIn(other, 'operator-2');

    await unfold(page, `no_${item}`);
    for (const n of [0, 1]) await page.getByLabel(`Select Parcel ${item}-${n}`).check();
    await page.getByRole('button', { name: 'Compensate selected…' }).click();
    await expect(dialog(page)).toBeVisible();
    await hydrated(page);
    await visit(other, `${team.url}/workflows/${moved.id}`);
    await choose(other, 'Pause');
    await confirm(other, 'Pause', 'The customer will wait');
    await expect(status(other)).toHaveText('Stuck');
    await confirm(page, 'Compensate 2 workflows', 'Discontinued');

    await expect.poll(async () => (await team.workflow(undone.id)).status).toBe('compensated');
    await expect(async () => {
      await page.reload();
      expect(await page.getByRole('row').filter({ hasText: `${item}-1` }).innerText()).toContain('It had moved on');
    }).toPass();
    expect((await team.workflow(unticked.id)).status).toBe('blocked');
  });
}

test('a slow bulk action is cancelled part-way', async ({ page, team }) => {
  await team.startShortOf('ladles', 40);
  await team.signIn(page, 'operator-1');
  await group(page, 'no_ladles').getByRole('link', { name: 'Retry 40…' }).click();
  await dialog(page).getByLabel('Pace').selectOption('1');
  await confirm(page, 'Retry 40 workflows', 'Perhaps restocked');

  await choose(page, 'Cancel the rest');
  await confirm(page, 'Cancel the rest', 'It is not');

  await expect(page.getByText('Cancelled by operator-1')).toBeVisible();
  await expect(page.getByRole('link', { name: /^Cancelled \d+$/ })).toBeVisible();
});

test('a paused service gets no call, and support is told so without the reason', async ({ newPage, team }) => {
  const [operator, support] = [await newPage(), await newPage()];
  await team.signIn(operator, 'operator-1');
  await team.signIn(support, 'support-1');
  await operator.getByRole('link', { name: 'Services' }).click();

  await choose(operator, 'Pause');
  await confirm(operator, 'Pause', 'The depot has no power');
  await expect(support.getByText('Calls to depot are paused.')).toBeVisible();
  await expect(operator.getByText('The depot has no power').first()).toBeVisible();
  await expect(support.getByText('The depot has no power')).toHaveCount(0);
  const started = team.start('in-the-outage', '{}');
  await expect(support.getByRole('row').filter({ hasText: 'in-the-outage' })).toContainText('Running');
  await choose(operator, 'Resume');
  await confirm(operator, 'Resume', 'It is back');

  await expect(support.getByRole('row').filter({ hasText: 'in-the-outage' })).toContainText('Completed');
  await expect(support.getByText('Calls to depot are paused.')).toHaveCount(0);
  expect(team.received.get((await started).id)).toHaveLength(2);
});

test('a fix to a step that needs approval waits for a manager', async ({ newPage, team }) => {
  const [operator, manager, { id }] = [await newPage(), await newPage(), await team.start('R-7', '{"postcode": "00000"}', 'refund')];
  await team.signIn(operator, 'operator-1', `${team.url}/workflows/${id}`);
  await team.signIn(manager, 'manager-1', `${team.url}/queue`);

  await choose(operator, 'Fix and retry');
  await dialog(operator).getByLabel('postcode', { exact: true }).fill('04524');
  await confirm(operator, 'Ask for approval', 'Corrected by phone');
  await expect(operator.getByRole('region', { name: 'Approval' })).toContainText('Waiting for a second person');
  await expect(operator.getByRole('link', { name: 'Approve…' })).toHaveCount(0);
  expect(team.received.get(id)).toHaveLength(1);

  await manager.getByRole('link', { name: 'To approve 1' }).click();
  await expect(manager.locator('.said').filter({ hasText: 'asked for approval' })).toHaveCount(1);
  await manager.getByRole('link', { name: 'refund R-7', exact: true }).click();
  await choose(manager, 'Approve');
  await expect(dialog(manager)).toContainText('04524');
  await confirm(manager, 'Approve', 'Heard the recording');

  await expect(status(operator)).toHaveText('Completed');
  await expect(operator.getByText('Approved by manager-1.')).toBeVisible();
});
