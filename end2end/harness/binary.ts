// Runs the real binary on an embedded database in a folder of its own.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect } from '@playwright/test';

const BINARY: string = resolve(process.env.SAGADESK_BIN ?? '../target/debug/sagadesk');

export class Binary {
  readonly folder: string = mkdtempSync(join(tmpdir(), 'sagadesk-'));
  private server?: ChildProcess;
  private output: string = '';

  /** Runs a command to its end, and returns what it printed. */
  run(args: string[], input: string = ''): string {
    return execFileSync(BINARY, args, { cwd: this.folder, input, encoding: 'utf8', stdio: 'pipe' }).trim();
  }

  /** Starts a server, and returns its address. */
  async start(command: 'demo' | 'serve', listen: string = '127.0.0.1:0'): Promise<string> {
    this.output = '';
    this.server = spawn(BINARY, [command, '--listen', listen], { cwd: this.folder });
    for (const stream of [this.server.stdout, this.server.stderr]) stream?.on('data', (text) => (this.output += text));
    return this.printed(/listening on (http:\S+)/);
  }

  /** Waits for the server to print something, and returns the pattern's first group. */
  async printed(pattern: RegExp): Promise<string> {
    await expect.poll(() => this.output, { timeout: 90_000 }).toMatch(pattern);
    return pattern.exec(this.output)?.[1] ?? '';
  }

  async stop(): Promise<void> {
    if (this.server?.exitCode === null && this.server.kill('SIGTERM')) await once(this.server, 'exit');
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
