// A Temporal server with a team's worker on it.

import { type ChildProcess, spawn } from 'node:child_process';
import { resolve } from 'node:path';

import { expect } from '@playwright/test';
import { Client, Connection, type WorkflowHandleWithStartDetails } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { ApplicationFailure } from '@temporalio/workflow';

import type { Activities, Order } from '../temporal/workflows';
import { freePort } from './port';

export class Temporal {
  address: string = '';
  readonly inStock: Set<string> = new Set();
  /** Each activity that succeeded, after its order's email. */
  readonly done: string[] = [];
  server?: ChildProcess;
  private client?: Client;
  private stopWorker?: () => Promise<void>;

  async open(): Promise<void> {
    const port = await freePort();
    this.address = `127.0.0.1:${port}`;
    const quiet = ['--headless', '--dynamic-config-value', 'frontend.enableServerVersionCheck=false'];
    this.server = spawn('temporal', ['server', 'start-dev', '--ip', '127.0.0.1', '--port', String(port), ...quiet], { stdio: 'ignore' });
    this.client = new Client({ connection: Connection.lazy({ address: this.address }) });
    await expect(() => this.client?.workflow.count()).toPass({ timeout: 60_000 });

    const step = (name: string) => async (order: Order): Promise<void> => {
      if (name === 'reserveStock' && !this.inStock.has(order.sku)) throw ApplicationFailure.retryable(`no ${order.sku} left`, 'StockShortage');
      this.done.push(`${order.email} ${name}`);
    };
    const activities: Activities = { chargeCard: step('chargeCard'), refundCard: step('refundCard'), reserveStock: step('reserveStock'), bookCourier: step('bookCourier') };
    Runtime.install({ logger: new DefaultLogger('ERROR') });
    const connection = await NativeConnection.connect({ address: this.address });
    const worker = await Worker.create({ connection, activities, taskQueue: 'orders', workflowsPath: resolve('temporal/workflows.ts') });
    const working = worker.run();
    this.stopWorker = async () => {
      worker.shutdown();
      await working;
      await connection.close();
    };
  }

  async order(workflowId: string, order: Order, type: string = 'orderWorkflow'): Promise<WorkflowHandleWithStartDetails> {
    if (!this.client) throw new Error('Temporal is not open');
    return this.client.workflow.start(type, { workflowId, taskQueue: 'orders', args: [order] });
  }

  async close(): Promise<void> {
    await this.stopWorker?.();
    this.server?.kill('SIGKILL');
  }
}
