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
