// A team's own order, written with Temporal's TypeScript SDK. It knows nothing of sagadesk.

import { CancellationScope, condition, defineSignal, proxyActivities, setHandler } from '@temporalio/workflow';

export interface Order {
  email: string;
  sku: string;
}

export type Activities = Record<'chargeCard' | 'refundCard' | 'reserveStock' | 'bookCourier', (order: Order) => Promise<void>>;

/** The second try comes at once, and the third only when a person asks. */
const { chargeCard, refundCard, reserveStock, bookCourier }: Activities = proxyActivities<Activities>({
  scheduleToCloseTimeout: '30m',
  retry: { initialInterval: '100ms', backoffCoefficient: 6000, maximumInterval: '10m' },
});

export async function orderWorkflow(order: Order): Promise<void> {
  await chargeCard(order);
  try {
    await reserveStock(order);
    await bookCourier(order);
  } catch {
    await CancellationScope.nonCancellable(() => refundCard(order));
  }
}

/** An order that is placed when the signal `place` comes. */
export async function basketWorkflow(order: Order): Promise<void> {
  let isPlaced = false;
  setHandler(defineSignal('place'), () => void (isPlaced = true));
  await condition(() => isPlaced);
  await orderWorkflow(order);
}
