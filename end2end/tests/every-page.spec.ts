import AxeBuilder from '@axe-core/playwright';
import type { Page } from '@playwright/test';
import { confirm, enterDemo, expect, hydrated, search, test, visit } from '../harness';

const PAGES = ['workflows', 'queue', 'queue?late=true', 'causes', 'bulk', 'services', 'outbox', 'outbox/shipping', 'idempotency', 'dashboard', 'cases', 'flows', 'flows/preorder', 'audit', 'settings', 'password'];
const LOOKS = [
  { language: 'en', colorScheme: 'light', width: 1440 },
  { language: 'ko', colorScheme: 'dark', width: 390 },
] as const;

async function check(page: Page): Promise<void> {
  await hydrated(page);
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  const grave = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect.soft(grave.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), page.url()).toEqual([]);
  expect.soft(await page.evaluate('document.documentElement.scrollWidth - innerWidth'), `${page.url()} scrolls sideways`).toBeLessThanOrEqual(0);
}

for (const { language, colorScheme, width } of LOOKS) {
  test(`axe finds nothing grave on any page (${language}, ${colorScheme}, ${width} px)`, async ({ newPage, shop }) => {
    test.slow();
    const [page, number] = [await newPage({ colorScheme, viewport: { width, height: 900 } }), await shop.order({ postcode: '00000' })];
    await visit(page, shop.url);
    await check(page);
    await enterDemo(page, shop.url, 'Admin');
    await search(page, number);
    await expect(page.getByRole('link', { name: 'Fix and retry…' })).toBeVisible();
    const workflow = page.url();
    const message = new URL((await page.locator('a[href*="/message?"]').first().getAttribute('href')) ?? '', workflow).href;
    const cause = new URL((await page.getByRole('link', { name: 'History of this cause' }).getAttribute('href')) ?? '', workflow).href;
    const preview = `${shop.url}/queue?ticked=retry&id=${workflow.split('/').at(-1)}`;
    await visit(page, preview);
    await confirm(page, 'Retry 1 workflow', 'To have a result to look at');
    await page.waitForURL(/bulk/);
    const others = [page.url(), cause, preview, message, workflow, `${workflow}?action=fix`, `${shop.url}/settings?user=admin-1&do=set_role`];
    await page.context().addCookies([{ name: 'sagadesk_language', value: language, url: shop.url }]);

    for (const url of [...PAGES.map((path) => `${shop.url}/${path}`), ...others]) {
      expect((await page.goto(url))?.status(), url).toBe(200);
      await expect(page.locator('html')).toHaveAttribute('lang', language);
      await check(page);
    }
  });
}
