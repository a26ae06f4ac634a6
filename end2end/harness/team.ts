// A team's own set-up: `sagadesk serve`, their flow file and their HTTP service.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { type Server, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Page, expect } from '@playwright/test';
import { Binary } from './binary';
import { hydrated } from './pages';

export const PASSWORD: string = 'correct horse';

const FLOW: string = `
name: parcel
title: { en: Parcel, ko: 소포 }
search: [email]
amount: { value: $.total, currency: $.currency }
steps:
  - name: pay
    run: POST depot/pay
    undo: POST depot/refund
  - name: ship
    run: POST depot/ship
    runbook: https://wiki.example.com/shipping
    on_refusal: fix
    retry: { first: 1h }
`;

const REFUND: string = `
name: refund
steps:
  - { name: ship, title: Send it back, run: POST depot/ship, on_refusal: fix, retry: { first: 1h }, approval: true }
`;

export interface Workflow {
  id: string;
  status: string;
  revision: number;
}

export class Team {
  readonly binary: Binary = new Binary();
  /** The bodies that the service received, by workflow and then in order. */
  readonly received: Map<string, string[]> = new Map();
  /** What the depot has run out of. */
  readonly shortages: Set<string> = new Set();
  url: string = '';
  private token: string = '';
  /** For what a service's token does not reach. */
  staffToken: string = '';

  /** Refuses to ship to the postcode 00000. */
  private readonly service: Server = createServer(async (request, response) => {
    const [body, workflow] = [await text(request), String(request.headers['sagadesk-workflow'])];
    this.received.set(workflow, [...(this.received.get(workflow) ?? []), body]);
    const lacking = [...this.shortages].find((item) => request.url === '/ship' && body.includes(`"${item}"`));
    if (lacking) return void response.writeHead(409).end(JSON.stringify({ code: `no_${lacking}` }));
    if (request.url === '/pay' && body.includes('"empty"')) return void response.writeHead(402).end('{"code": "CardDeclined"}');
    if (request.url === '/ship' && body.includes('"unanswered"')) return void response.writeHead(502).end();
    const refuses = request.url === '/ship' && body.includes('"00000"');
    response.writeHead(refuses ? 422 : 200).end(refuses ? '{"code": "<b>UnknownPostcode</b>"}' : '{}');
  });

  async open(settings: string = '', listen?: string): Promise<void> {
    await once(this.service.listen(0, '127.0.0.1'), 'listening');
    const { port } = this.service.address() as AddressInfo;
    mkdirSync(join(this.binary.folder, 'flows'));
    writeFileSync(join(this.binary.folder, 'flows/parcel.yaml'), FLOW);
    writeFileSync(join(this.binary.folder, 'flows/refund.yaml'), REFUND);
    writeFileSync(join(this.binary.folder, 'sagadesk.yaml'), `flows: flows\nservices: { depot: { url: "http://127.0.0.1:${port}" } }\n${settings}`);
    this.url = await this.binary.start('serve', listen);
    this.token = this.binary.run(['token', 'create', 'checkout', '--role', 'service']);
    this.staffToken = this.binary.run(['token', 'create', 'script', '--role', 'admin']);
    for (const name of ['support-1', 'operator-1', 'operator-2', 'manager-1', 'admin-1']) {
      this.binary.run(['user', 'add', name, '--role', name.slice(0, -2)], PASSWORD);
    }
  }

  async close(): Promise<void> {
    await this.binary.remove();
    this.service.close();
  }

  /** Starts a workflow and waits for it to settle. The payload is text, so that its digits are the test's own. */
  async start(key: string, payload: string, flow: string = 'parcel'): Promise<Workflow> {
    return this.api('workflows?wait=30s', `{"flow": "${flow}", "key": ${JSON.stringify(key)}, "payload": ${payload}}`);
  }

  /** That many parcels, each blocked because the depot lacks the item. */
  async startShortOf(item: string, count: number): Promise<Workflow[]> {
    this.shortages.add(item);
    return Promise.all(Array.from({ length: count }, (_, n) => this.start(`${item}-${n}`, JSON.stringify({ item }))));
  }

  async workflow(id: string): Promise<Workflow> {
    return this.api(`workflows/${id}`);
  }

  /** Loads the parcel flow again, with one piece of its text replaced. */
  async revise(before: string, after: string): Promise<void> {
    const headers = { authorization: `Bearer ${this.staffToken}` };
    expect((await fetch(`${this.url}/api/v1/flows/parcel`, { method: 'PUT', headers, body: FLOW.replace(before, after) })).status).toBe(200);
  }

  async signIn(page: Page, name: string, url: string = this.url): Promise<void> {
    await page.goto(url);
    await page.getByLabel('Name').fill(name);
    await page.getByLabel('Password').fill(PASSWORD);
    await page.getByRole('button', { name: 'Sign in' }).click();
    await expect(page.getByRole('search')).toBeVisible();
    await hydrated(page);
  }

  private async api(path: string, body?: string): Promise<Workflow> {
    const headers = { authorization: `Bearer ${this.token}` };
    const response = await fetch(`${this.url}/api/v1/${path}`, body ? { method: 'POST', headers, body } : { headers });
    expect(response.ok, await response.clone().text()).toBe(true);
    return (await response.json()) as Workflow;
  }
}
