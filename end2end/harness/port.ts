// Ports for servers that must be told theirs, or that stop and start again. rigs/sink-rig/src/port.rs has the reasons.

import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

/** A TCP port that is the caller's until this process ends. */
export async function freePort(): Promise<number> {
  for (let port = 20_000; port < 25_000; port++) {
    const [lock, probe] = [createSocket('udp4').unref(), createServer()];
    try {
      await once(lock.bind(port, '127.0.0.1'), 'listening');
      await once(probe.listen(port, '127.0.0.1'), 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch {
      lock.close();
    }
  }
  throw new Error('no port is free');
}
