// The fixtures. Every test also fails if any of its pages logs an error or a hydration warning.
import { type BrowserContextOptions, type Page, test as base, expect } from '@playwright/test';
import { Binary } from './binary';
import { withoutScripts } from './pages';
import { Shop } from './shop';
import { Team } from './team';

export { expect };
export * from './pages';

type NewPage = (options?: BrowserContextOptions) => Promise<Page>;

/** The browser reports every refused request, and tests are refused on purpose. */
const REFUSED_REQUEST: RegExp = /^Failed to load resource: the server responded with a status of 4(0[1349]|22)/;

export const test = base.extend<{ newPage: NewPage; complaints: string[] }, { shop: Shop; team: Team }>({
  shop: [
    async ({}, use) => {
      const binary = new Binary();
      try {
        await use(new Shop(await binary.start('demo')));
      } finally {
        await binary.remove();
      }
    },
    { scope: 'worker', timeout: 120_000 },
  ],
  team: [
    async ({}, use) => {
      const team = new Team();
      try {
        await team.open();
        await use(team);
      } finally {
        await team.close();
      }
    },
    { scope: 'worker', timeout: 120_000 },
  ],
  complaints: async ({}, use) => {
    const complaints: string[] = [];
    await use(complaints);
    expect(complaints).toEqual([]);
  },
  newPage: async ({ browser, complaints }, use) => {
    const pages: Page[] = [];
    await use(async (options) => {
      const page = await browser.newPage(options);
      if (options?.javaScriptEnabled === false) withoutScripts.add(page.context());
      page.on('pageerror', (error) => complaints.push(error.message));
      page.on('console', (message) => {
        if (['error', 'warning'].includes(message.type()) && !REFUSED_REQUEST.test(message.text())) complaints.push(message.text());
      });
      pages.push(page);
      return page;
    });
    await Promise.all(pages.map((page) => page.close()));
  },
  page: async ({ newPage }, use) => use(await newPage()),
});
