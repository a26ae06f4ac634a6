// The demo shop, worked through its back office.
import { expect } from '@playwright/test';

export interface Order {
  sku?: string;
  quantity?: number;
  email?: string;
  postcode?: string;
  card?: string;
  refuse_events?: string;
  holds?: string;
}

export class Shop {
  constructor(readonly url: string) {}

  async post(path: string, fields: Record<string, string | number>): Promise<string> {
    const body = new URLSearchParams(Object.entries(fields).map(([name, value]) => [name, String(value)]));
    const response = await fetch(`${this.url}/shop/${path}`, { method: 'POST', body, headers: { origin: this.url }, redirect: 'manual' });
    expect(response.status, await response.text()).toBe(303);
    return response.headers.get('location') ?? '';
  }

  /** Returns the order's number. */
  async order(order: Order): Promise<string> {
    const usual = { sku: 'MUG', quantity: 1, email: 'buyer@example.com', postcode: '04524', card: 'valid' };
    return (await this.post('orders', { ...usual, ...order })).split('/').at(-1) ?? '';
  }

  async stock(sku: string, quantity: number): Promise<void> {
    await this.post('stock', { sku, quantity, mode: 'set' });
  }

  /** What the services were asked and what they answered, oldest first, such as `charge 201`. */
  async calls(number: string): Promise<string[]> {
    const calls = (await (await fetch(`${this.url}/shop/orders/${number}/calls`)).json()) as { action: string; status: number }[];
    return calls.map(({ action, status }) => `${action} ${status < 300 ? 'ok' : status}`);
  }
}
