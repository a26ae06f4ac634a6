import type { Page } from '@playwright/test';
import { confirm, dialog, expect, hydrated, test } from '../harness';
import { PASSWORD } from '../harness/team';

async function addUser(page: Page, name: string, role: string): Promise<void> {
  const users = page.getByRole('region', { name: 'Users' });
  await users.getByLabel('Name').fill(name);
  await users.getByLabel('Role').selectOption(role);
  await users.getByLabel('Password').fill(PASSWORD);
  await users.getByRole('button', { name: 'Add user' }).click();
  await expect(users.getByRole('row').filter({ hasText: name })).toBeVisible();
}

test('lowering a role and disabling a user take effect on a page that is open', async ({ newPage, team }) => {
  const [admin, page] = [await newPage(), await newPage()];
  await team.signIn(admin, 'admin-1', `${team.url}/settings`);
  await addUser(admin, 'manager-7', 'manager');
  await team.signIn(page, 'manager-7', `${team.url}/audit`);
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Audit');
  const row = admin.getByRole('row').filter({ hasText: 'manager-7' });

  await row.getByRole('link', { name: 'Change role…' }).click();
  await dialog(admin).getByLabel('Role').selectOption('support');
  await confirm(admin, 'Change role', 'Moved to support');
  await expect(page.getByRole('alert')).toContainText('Your role may not do this');

  await row.getByRole('link', { name: 'Disable…' }).click();
  await confirm(admin, 'Disable', 'Has left');
  await expect(page.getByRole('button', { name: 'Sign in' })).toBeVisible();
});

test('a token is shown once, works, and stops working when it is revoked', async ({ page, team }) => {
  await team.signIn(page, 'admin-1', `${team.url}/settings`);
  const tokens = page.getByRole('region', { name: 'Tokens' });
  await tokens.getByLabel('Name').fill('warehouse');
  await tokens.getByRole('button', { name: 'Create token' }).click();
  const token = await page.getByRole('status').locator('code').innerText();
  const ask = async () => (await fetch(`${team.url}/api/v1/workflows`, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await ask()).toBe(200);

  await page.goto(`${team.url}/settings`);
  expect(await page.content()).not.toContain(token);
  await hydrated(page);
  await tokens.getByRole('row').filter({ hasText: 'warehouse' }).getByRole('link', { name: 'Revoke…' }).click();
  await confirm(page, 'Revoke', 'It was pasted into a ticket');

  await expect(page.getByRole('status')).toHaveText('The token was revoked.');
  expect(await ask()).toBe(401);
});

test('changing a password needs the old one, and signs other browsers out', async ({ newPage, team }) => {
  const [page, elsewhere] = [await newPage(), await newPage()];
  team.binary.run(['user', 'add', 'support-7', '--role', 'support'], PASSWORD);
  await team.signIn(elsewhere, 'support-7');
  await team.signIn(page, 'support-7');
  await page.getByText('support-7').click();
  await page.getByRole('link', { name: 'Change password' }).click();
  const change = async (old: string) => {
    await page.getByLabel('Current password').fill(old);
    await page.getByLabel('Password, of 8').fill('battery staple');
    await page.getByLabel('The same again').fill('battery staple');
    await page.getByRole('button', { name: 'Change password' }).click();
  };

  await change('a guess');
  await expect(page.getByRole('alert')).toContainText('wrong');
  await change(PASSWORD);

  await expect(page.getByRole('status')).toHaveText('Your password was changed.');
  await expect(elsewhere.getByRole('button', { name: 'Sign in' })).toBeVisible();
});
