import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { textOf } from '../../../domain/estate/tracked.js';
import { field, leavesOf, type Json } from '../../../domain/json.js';
import { foldersAbove } from '../terraform/code/root-files.js';
import { STACK_FILE, stackFolderOf } from './stacks.js';
import type { Terragrunt } from './terragrunt.js';

/** Generates the stacks that one unit needs, and no others: each may download its sources, or fail. */
export class StackGenerator {
  /** The stack files that were generated from, and the files that they read. */
  readonly read: string[] = [];
  private readonly done = new Set<string>();

  constructor(
    private readonly terragrunt: Terragrunt,
    private readonly checkout: string,
  ) {}

  /** Generates the stack that a unit comes from, and the nested stacks down to it. Returns whether anything was new. */
  async generateUnit(unit: string): Promise<boolean> {
    const outermost = stackFolderOf(this.checkout, unit);
    if (outermost === undefined) return false;
    const above = foldersAbove(relative(this.checkout, unit)).slice(1);
    const before = this.done.size;
    for (const name of above.slice(0, above.indexOf(outermost) + 1).reverse()) {
      const folder = resolve(this.checkout, name);
      if (this.done.has(folder) || !existsSync(join(folder, STACK_FILE))) continue;
      this.done.add(folder);
      await this.terragrunt.generateStack(folder);
      const reading = [await this.terragrunt.find(folder)].flat().map((found) => field(found, 'reading') ?? null);
      this.read.push(join(folder, STACK_FILE), ...leavesOf(reading).map(({ value }) => resolve(folder, String(value))));
    }
    return this.done.size > before;
  }

  /** Lists a unit and its dependencies, once those of them that come from stacks are there. */
  async findWithDependencies(unit: string): Promise<Json> {
    const found = await this.terragrunt.find();
    let hasNew = false;
    for (const listed of [found].flat())
      if (await this.generateUnit(resolve(unit, textOf(listed, 'path')))) hasNew = true;
    return hasNew ? this.findWithDependencies(unit) : found;
  }
}
