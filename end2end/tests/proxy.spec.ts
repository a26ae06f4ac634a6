import { once } from 'node:events';
import { type Server, createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { choose, confirm, dialog, expect, hydrated, search, status, test } from '../harness';
import { freePort } from '../harness/port';
import { Team } from '../harness/team';

const PREFIX = '/ops/sagas';
const OURS_OR_THE_RUNBOOK: RegExp = /^(\/ops\/sagas\/|#|https:\/\/wiki\.example\.com\/shipping$)/;

/** Passes on what is under the prefix, with or without it, and notes anything else. */
async function startProxy(strips: boolean, target: () => string, strays: string[]): Promise<Server> {
  const proxy = createServer((incoming, outgoing) => {
    const path = incoming.url ?? '';
    if (!path.startsWith(PREFIX)) return void (strays.push(path), outgoing.writeHead(404).end());
    const upstream = request(target() + (strips ? path.slice(PREFIX.length) : path), { method: incoming.method, headers: incoming.headers });
    upstream.on('response', (reply) => reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)));
    upstream.on('error', () => outgoing.destroy());
    outgoing.on('close', () => upstream.destroy());
    incoming.pipe(upstream);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

for (const [strips, javaScriptEnabled] of [[false, true], [true, false]]) {
  test(`behind a proxy that ${strips ? 'removes' : 'keeps'} the prefix, nothing leaves it`, async ({ newPage }) => {
    const [team, strays, page] = [new Team(), [] as string[], await newPage({ javaScriptEnabled })];
    const proxy = await startProxy(strips, () => team.url, strays);
    const base = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${PREFIX}`;
    const staysUnderPrefix = async () => {
      for (const [selector, attribute] of [['[href]', 'href'], ['[action]', 'action'], ['[src]', 'src']]) {
        for (const element of await page.locator(selector).all()) expect(await element.getAttribute(attribute)).toMatch(OURS_OR_THE_RUNBOOK);
      }
    };
    try {
      await team.open(`public_url: ${base}`);
      await team.start('1042', '{"postcode": "00000"}');
      await team.signIn(page, 'manager-1', base);
      for (const link of await page.getByRole('navigation', { name: 'Pages' }).getByRole('link').allTextContents()) {
        await page.getByRole('navigation', { name: 'Pages' }).getByRole('link', { name: new RegExp(`^${link.replace(/\d+$/, '')}`) }).click();
        await expect(page.getByRole('heading', { level: 1 })).toContainText(link === 'sagadesk' ? '' : link.replace(/\d+$/, ''));
        await hydrated(page);
        await staysUnderPrefix();
      }
      await search(page, '1042');
      await choose(page, 'Fix and retry');
      await staysUnderPrefix();
      await dialog(page).getByLabel('postcode', { exact: true }).fill('04524');
      await confirm(page, 'Save and retry', 'typo');
      await expect(page.getByRole('status')).toBeVisible();
      if (javaScriptEnabled) await expect(status(page)).toHaveText('Completed');
      await page.getByRole('button', { name: '한국어' }).click();
      await expect(page.getByRole('heading', { level: 1 })).toHaveText('소포 1042');
      expect(page.url()).toContain(`${base}/workflows/`);
      expect((await page.context().cookies()).filter((cookie) => !cookie.path.startsWith(PREFIX))).toEqual([]);
      expect(strays).toEqual([]);
    } finally {
      await page.close();
      await team.close();
      proxy.closeAllConnections();
      proxy.close();
    }
  });
}

test('a page says when its connection has dropped, and when it is back', async ({ page, complaints }) => {
  const team = new Team();
  try {
    await team.open('', `127.0.0.1:${await freePort()}`);
    await team.signIn(page, 'operator-1');
    await expect(page.locator('.liveness')).toHaveText('Live');

    await team.binary.stop();
    await expect(page.locator('.liveness')).toContainText('Offline; as of');

    await team.binary.start('serve', new URL(team.url).host);
    await team.start('after-the-restart', '{"postcode": "00000"}');
    await expect(page.getByText('Parcel after-the-restart')).toBeVisible();
    await expect(page.locator('.liveness')).toHaveText('Live');
  } finally {
    await page.close();
    await team.close();
  }
  complaints.splice(0, Infinity, ...complaints.filter((text) => !text.includes('net::ERR_')));
});
