import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Page } from '@playwright/test';
import Provider from 'oidc-provider';
import { expect, test, visit } from '../harness';
import { freePort } from '../harness/port';
import { Team } from '../harness/team';

const groups: Record<string, string[]> = { lead: ['staff', 'on-call', 'leads'], visitor: ['staff'], 'admin-1': ['on-call'] };
const [team, server] = [new Team(), createServer()];

test.beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [issuer, address] = [`http://127.0.0.1:${(server.address() as AddressInfo).port}`, `127.0.0.1:${await freePort()}`];
  const provider = new Provider(issuer, {
    clients: [{ client_id: 'desk', client_secret: 's3cret', redirect_uris: [`http://${address}/sign-in/oidc/back`] }],
    claims: { profile: ['preferred_username', 'groups'] },
    findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, preferred_username: id, groups: groups[id] }) }),
  });
  // Its sign-in page would fetch a font from another host.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === 'string') context.body = context.body.replaceAll(/@import url\([^)]*\);/g, '');
  });
  server.on('request', (request, response) => (request.url === '/favicon.ico' ? response.end() : provider.callback()(request, response)));
  const oidc = { issuer, client_id: 'desk', client_secret: 's3cret', scopes: ['profile'], name_claim: 'preferred_username', role_claim: 'groups' };
  await team.open(`public_url: http://${address}\noidc: ${JSON.stringify({ ...oidc, roles: { 'on-call': 'operator', leads: 'manager' } })}`, address);
});

test.afterAll(async () => {
  await team.close();
  server.closeAllConnections();
  server.close();
});

async function signIn(page: Page, login: string, path: string = ''): Promise<void> {
  await visit(page, team.url + path);
  await page.getByRole('link', { name: "Sign in with your organisation's account" }).click();
  await page.getByPlaceholder('Enter any login').fill(login);
  await page.getByPlaceholder('and password').fill('any');
  await page.getByRole('button', { name: 'Sign-in' }).click();
  await page.getByRole('button', { name: 'Continue' }).click();
}

test('the highest role that a claim gives is taken, and follows the provider', async ({ newPage }) => {
  const [first, second] = [await newPage(), await newPage()];
  await signIn(first, 'lead', '/audit');
  await expect(first.getByRole('heading', { level: 1 })).toHaveText('Audit');

  groups.lead = ['on-call'];
  await signIn(second, 'lead');

  await expect(second.getByRole('heading', { level: 1 })).toHaveText('Queue');
  await expect(first.getByRole('alert')).toContainText('Your role may not do this');
});

test('someone with no role, or with the name of a local user, is refused', async ({ newPage }) => {
  for (const [login, why] of [['visitor', 'gives no role here'], ['admin-1', 'Another user here has the name']]) {
    const page = await newPage();
    await signIn(page, login);
    await expect(page.getByRole('alert')).toContainText(why);
    await expect(page.getByRole('search')).toHaveCount(0);
  }
});

test('an answer that this browser did not ask for is refused', async ({ page }) => {
  await visit(page, `${team.url}/sign-in/oidc/back?state=made-up&code=made-up`);
  await expect(page.getByRole('alert')).toContainText('was not begun in this browser');
});
