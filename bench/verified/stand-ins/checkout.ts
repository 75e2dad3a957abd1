import { createHash } from 'node:crypto';
import type { History } from '../../../src/infra/git/history.js';
import type { Head } from '../../../src/infra/git/remote.js';
import { stage, worldOnStage } from '../stage.js';
import { codeOf } from '../world/hcl.js';
import { MODULE } from '../world/world.js';

const sha1 = (text: string): string => createHash('sha1').update(text).digest('hex');

/** Stands in for git. The root is one file, and each commit changes it. */
export class Checkout {
  readonly warnings = new Set<string>();

  constructor(
    _environment: unknown,
    readonly folder: string,
  ) {}

  fetchHead(): Promise<Head> {
    return Promise.resolve({ branch: 'main', commit: sha1(String(worldOnStage().commits)) });
  }

  async switchTo(): Promise<void> {
    await stage.checkOut?.(worldOnStage(), this.folder);
  }

  listing(): Promise<string> {
    // The root pins the module's version, so it changes with the module.
    const code = codeOf(worldOnStage(), 'root') + codeOf(worldOnStage(), MODULE);
    return Promise.resolve(`100644 blob ${sha1(code)}\tmain.tf\n`);
  }

  files(): Promise<string[]> {
    return Promise.resolve([]);
  }

  historyUpTo(): History {
    return { commitsTouching: () => Promise.resolve([]), fileAt: () => Promise.resolve('') };
  }

  touchedSince(earlier: string, commit: string): Promise<boolean> {
    return Promise.resolve(earlier !== commit);
  }
}
