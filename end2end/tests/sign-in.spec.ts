import { expect, test, visit } from '../harness';
import { Binary } from '../harness/binary';
import { PASSWORD } from '../harness/team';

test('a first start prints a link that creates the admin, once', async ({ newPage }) => {
  const binary = new Binary();
  try {
    await binary.start('serve');
    const link = await binary.printed(/(http:\S+\/setup\?secret=\S+)/);
    const [first, second] = [await newPage(), await newPage()];
    await visit(first, link);
    for (const again of ['correct hoarse', PASSWORD]) {
      await first.getByLabel('Name').fill('admin-1');
      await first.getByLabel('Password').fill(PASSWORD);
      await first.getByLabel('The same again').fill(again);
      await first.getByRole('button', { name: 'Create and sign in' }).click();
      await expect(first.getByText(again === PASSWORD ? 'No workflows yet' : 'The two passwords differ')).toBeVisible();
    }
    await visit(second, link);
    await expect(second.getByRole('alert')).toContainText('This link is spent');
    await expect(second.getByLabel('Name')).toHaveCount(0);
    await first.close();
  } finally {
    await binary.remove();
  }
});

test('a wrong password is refused, and the right one leads to the page that was asked for', async ({ page, team }) => {
  await visit(page, `${team.url}/workflows?status=stuck`);
  await expect(page.getByRole('button', { name: /^Operator/ })).toHaveCount(0);
  await page.getByLabel('Name').fill('Operator-1');
  await page.getByLabel('Password').fill('not the password');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toHaveText('The name or the password is wrong.');
  expect(await page.content()).not.toContain('not the password');

  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
  await expect(page).toHaveURL(`${team.url}/workflows?status=stuck`);
});

test('signing out ends the session on every open page', async ({ page, team }) => {
  await team.signIn(page, 'operator-1');
  const cookies = await page.context().cookies();
  await page.request.post(team.url, { form: { form: 'sign_out' }, headers: { origin: team.url } });
  await page.context().addCookies(cookies);
  await expect(page.getByRole('button', { name: 'Sign in' })).toBeVisible();
});

test('one-click sign-in exists only in the demo', async ({ request, team }) => {
  const posted = await request.post(`${team.url}/sign-in`, { form: { form: 'demo', role: 'operator' }, headers: { origin: team.url } });
  expect(posted.status()).toBe(401);
  expect(posted.headers()['set-cookie']).toBeUndefined();
});

test('a form posted from another site changes nothing', async ({ page, team }) => {
  const before = await team.start('cross-site', '{"postcode": "00000"}');
  await team.signIn(page, 'operator-1');
  const form = { form: 'act', id: before.id, action: 'pause', revision: String(before.revision), reason: 'forged' };
  const forged: Record<string, string>[] = [{ origin: 'https://other.example' }, { 'sec-fetch-site': 'same-site', origin: team.url }, {}];
  for (const headers of forged) {
    expect((await page.request.post(`${team.url}/queue`, { form, headers })).status()).toBe(403);
    expect((await page.request.post(`${team.url}/console/submit`, { data: { fields: Object.entries(form) }, headers })).status()).toBe(403);
  }
  expect((await team.workflow(before.id)).status).toBe('blocked');
  await page.request.post(`${team.url}/queue`, { form, headers: { origin: team.url } });
  expect((await team.workflow(before.id)).status).toBe('stuck');
});

test('signing in never leads to another site', async ({ page, team }) => {
  await team.signIn(page, 'operator-1');
  for (const next of ['//other.example', '/\\other.example', 'https://other.example', '/\t/other.example']) {
    const response = await page.request.get(`${team.url}/sign-in`, { params: { next }, maxRedirects: 0 });
    expect(response.headers().location).toBe('/');
  }
});
