import { choose, confirm, expect, search, status, test } from '../harness';

for (const javaScriptEnabled of [true, false]) {
  test(`an admin erases a customer's data, ${javaScriptEnabled ? 'with' : 'without'} scripts`, async ({ newPage, team }) => {
    const [page, operator, email] = [await newPage({ javaScriptEnabled }), await newPage(), `gone-${javaScriptEnabled}@example.com`];
    const { id } = await team.start(`erased-${javaScriptEnabled}`, JSON.stringify({ email }));
    await team.signIn(operator, 'operator-1', `${team.url}/workflows/${id}`);
    await expect(operator.getByRole('main')).toContainText(email);
    await expect(operator.getByRole('link', { name: 'Erase personal data…' })).toHaveCount(0);

    await team.signIn(page, 'admin-1', `${team.url}/workflows/${id}`);
    await choose(page, 'Erase personal data');
    await confirm(page, 'Erase for good', 'Request 88');

    await expect(page.getByRole('status')).toHaveText('The personal data was erased.');
    await expect(status(page)).toHaveText('Completed');
    for (const each of [page, operator]) await expect(each.getByRole('main')).not.toContainText(email);
    await search(page, email);
    await expect(page.locator('.empty')).toBeVisible();
    await page.goto(`${team.url}/audit?q=Request+88`);
    await expect(page.getByRole('row').filter({ hasText: `erased-${javaScriptEnabled}` })).toContainText('Erased personal data');
  });
}
