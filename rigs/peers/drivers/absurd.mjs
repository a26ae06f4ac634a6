// Absurd is a library over SQL functions: this one process is the client and the worker.
import { Absurd } from 'absurd-sdk';
import pg from 'pg';
import { STEPS, callStep, drive } from './workload.mjs';

// Asking the database for each result would cost Absurd a poll, so the worker tells the client once it has committed.
const waiting = new Map();
const results = new Map();
const app = new Absurd({
  db: new pg.Pool({ connectionString: process.env.PG_URL, max: Number(process.env.POOL ?? 10) }),
  hooks: {
    wrapTaskExecution: async (context, execute) => {
      await execute();
      const { id, steps } = results.get(context.taskID);
      results.delete(context.taskID);
      waiting.get(id)(steps);
      waiting.delete(id);
    },
  },
});

app.registerTask({ name: 'saga' }, async (order, context) => {
  const steps = [];
  for (const name of STEPS) steps.push(await context.step(name, () => callStep(name, order)));
  results.set(context.taskID, { id: order.id, steps });
  return steps;
});
await app.createQueue();
// By default an idle worker looks for tasks every 250 ms, which would be all of a lone saga's time.
await app.startWorker({ concurrency: Number(process.env.LANES), pollInterval: 0.001 });

drive(async (order) => {
  const ended = new Promise((resolve) => waiting.set(order.id, resolve));
  await app.spawn('saga', order, { idempotencyKey: order.id });
  return ended;
});
