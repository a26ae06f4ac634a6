import { generateKeyPairSync, sign } from 'node:crypto';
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
const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });

type Claims = Record<string, unknown>;

/** What other providers put in their tokens, by the login that gets it. */
const dialects: Record<string, { id?: Claims; access?: Claims }> = {
  auth0: { id: { groups: ['on-call'], updated_at: '2026-01-02T03:04:05.678Z' } },
  cognito: { id: { groups: ['on-call'], email_verified: 'true' } },
  zitadel: { id: { groups: ['on-call'], aud: ['desk', 'project'], azp: 'desk' } },
  "o'brien@example.com": { id: { groups: ['on-call'] } },
  keycloak: { access: { groups: ['on-call'] } },
  borrowed: { id: { groups: ['on-call'], aud: ['desk', 'other'], azp: 'other' } },
  entra: { id: { _claim_names: { groups: 'src1' } } },
};

/** The token with more claims, signed again. */
function withClaims(token: string, more: Claims): string {
  const signed = `${token.split('.')[0]}.${Buffer.from(JSON.stringify({ ...claimsOf(token), ...more })).toString('base64url')}`;
  return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
}

function claimsOf(token: string): Claims {
  return JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString()) as Claims;
}

function inDialect(tokens: { id_token: string; access_token: string }): void {
  const login = String(claimsOf(tokens.id_token).sub);
  const { id, access } = dialects[login] ?? {};
  if (access) tokens.access_token = withClaims(tokens.id_token, access);
  if (id || access) tokens.id_token = withClaims(tokens.id_token, { preferred_username: login, ...id });
}

test.beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [issuer, address] = [`http://127.0.0.1:${(server.address() as AddressInfo).port}`, `127.0.0.1:${await freePort()}`];
  const provider = new Provider(issuer, {
    clients: [{ client_id: 'desk', client_secret: 's3cret', redirect_uris: [`http://${address}/sign-in/oidc/back`] }],
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    claims: { profile: ['preferred_username', 'groups'] },
    findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, preferred_username: id, groups: groups[id] }) }),
  });
  // Its sign-in page would fetch a font from another host.
  provider.use(async (context, next) => {
    await next();
    if (context.path === '/token') inDialect(context.body as Parameters<typeof inDialect>[0]);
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
  const refusals = {
    visitor: 'gives no role here',
    'admin-1': 'Another user here has the name',
    nobody: 'gave no `groups`',
    entra: 'too many groups',
    borrowed: 'issued to another client',
  };
  for (const [login, why] of Object.entries(refusals)) {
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

test("people sign in whatever their provider's tokens look like", async ({ newPage }) => {
  for (const login of ['auth0', 'cognito', 'zitadel', "o'brien@example.com", 'keycloak']) {
    const page = await newPage();
    await signIn(page, login);
    await expect(page.getByRole('heading', { level: 1 }), login).toHaveText('Queue');
    await page.close();
  }
});

test("the provider's own error is shown", async ({ page }) => {
  await visit(page, team.url);
  await page.getByRole('link', { name: "Sign in with your organisation's account" }).click();
  await page.getByRole('link', { name: 'Cancel' }).click();
  await expect(page.getByRole('alert')).toContainText('access_denied End-User aborted interaction');
});
