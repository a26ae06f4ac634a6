// What people do on every page.
import { type BrowserContext, type Locator, type Page, expect } from '@playwright/test';

export const withoutScripts: WeakSet<BrowserContext> = new WeakSet();

/** Waits until the page has come alive, in a browser that runs scripts. */
export async function hydrated(page: Page): Promise<void> {
  if (!withoutScripts.has(page.context())) await expect(page.locator('body[data-hydrated]')).toBeAttached();
}

export async function visit(page: Page, url: string): Promise<void> {
  await page.goto(url);
  await hydrated(page);
}

export async function enterDemo(page: Page, url: string, role: 'Support' | 'Operator' | 'Manager' | 'Admin'): Promise<void> {
  await visit(page, url);
  await page.getByRole('button', { name: new RegExp(`^${role}`) }).click();
  await expect(page.getByRole('search')).toBeVisible();
  await hydrated(page);
}

/** One typed value and Enter. */
export async function search(page: Page, typed: string): Promise<void> {
  await page.getByRole('searchbox').fill(typed);
  await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);
  await hydrated(page);
}

export const status = (page: Page): Locator => page.locator('.heading .pill');
export const answer = (page: Page): Locator => page.getByRole('region', { name: 'Where it stands' });
export const dialog = (page: Page): Locator => page.getByRole('dialog');

/** Opens an action's dialog. */
export async function choose(page: Page, action: string): Promise<void> {
  await page.getByRole('link', { name: `${action}…`, exact: true }).click();
  await expect(dialog(page)).toBeVisible();
}

export async function confirm(page: Page, button: string, reason: string): Promise<void> {
  await dialog(page).getByLabel(/^(Reason|Reference)/).fill(reason);
  await dialog(page).getByRole('button', { name: button, exact: true }).click();
}

/** One cause of the queue, with its rows. */
export const group = (page: Page, cause: string): Locator => page.locator('.group').filter({ hasText: cause });

/** Opens the cause of the queue that has this text in its line or in a row, unless it is open. */
export async function unfold(page: Page, text: string): Promise<Locator> {
  const fold = group(page, text).locator('.fold');
  await expect(fold).toBeVisible({ timeout: 60_000 });
  if ((await fold.getAttribute('open')) === null) await fold.locator('summary').click();
  return group(page, text);
}

/** Chooses from the menu of a row of the queue. */
export async function fromMenu(row: Locator, item: string): Promise<void> {
  await row.getByLabel(/^More for/).click();
  await row.getByText(item, { exact: true }).click();
}
