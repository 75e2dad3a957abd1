import { join } from 'node:path';
import { embeddedJson, field, isObject } from '../../../../../domain/json.js';
import { spliced } from '../../../../../infra/hcl/lines.js';
import { textWithout } from '../../../../../infra/hcl/splices.js';
import { blocksOf, verbatimSource } from '../../../../../infra/hcl/syntax.js';
import { blockKey } from '../../code/items.js';
import { localModulePath } from '../../code/module-files.js';
import { childScope, settingAt, type Location, type ModuleScope, type Setting } from '../../code/references.js';
import type { Code, Found, Timeline } from './code.js';
import { withItem } from './put-back.js';

/** Thrown for code that only a person can restore. The message is not redacted. */
export class Unrestorable extends Error {}

/** An item that has been restored. What it refers to may have to be restored too. */
export interface Restored extends Setting, Pick<Found, 'item'> {}

const isJson = (file: string): boolean => file.endsWith('.json');

/** Copies from the code as it was before one commit into the draft. */
export class Restorer {
  readonly old: Code;
  /** The code as that commit left it. `old` is the code just before. */
  readonly dropped: Code;
  readonly base: Code;
  readonly draft: Code;
  readonly restored: Restored[] = [];
  /** Set if only a plan can show that the draft brings back the orphans and nothing else. */
  needsPlan = false;

  constructor(timeline: Timeline, commit: string) {
    this.old = timeline.at(`${commit}^`);
    this.dropped = timeline.at(commit);
    this.base = timeline.base;
    this.draft = timeline.draft;
  }

  /** Brings back what the draft lacks, if the old code had it. */
  async restore(setting: Setting): Promise<void> {
    const { location } = setting;
    if (!location.among && (await this.draft.has(location))) return;
    for (const found of await this.old.find(location)) {
      if ((await this.draft.findIn(found.file, location.path)).length) continue;
      await this.put(found, await this.fileFor(found, location));
      this.restored.push({ ...setting, item: found.item });
    }
  }

  /** An argument follows its block, which may be in another file by now. */
  private async fileFor({ file }: Found, { folder, path }: Location): Promise<string> {
    if (path.length === 1 || path[0] === 'locals') return file;
    return (await this.draft.find({ folder, path: path.slice(0, -1) }))[0]?.file ?? file;
  }

  async put(found: Found, file = found.file): Promise<void> {
    const text = await this.draft.text(file);
    if (!isJson(file) && !isJson(found.file)) {
      this.draft.write(file, await withItem(text, await this.old.body(found.file), found.chain));
    } else if (file.endsWith('.tfvars.json')) {
      await this.setInJson(found, found.item.attribute?.text);
    } else if (!text && file === found.file) {
      this.needsPlan = true;
      await this.restoreFiles(file);
    } else throw new Unrestorable(`${isJson(file) ? file : found.file} is in JSON syntax, which is not edited.`);
  }

  /** Gives an attribute of the draft another expression, or takes it out. */
  async set(found: Found, expression: string | undefined): Promise<void> {
    const { file, item } = found;
    if (file.endsWith('.tfvars.json')) return this.setInJson(found, expression);
    if (!item.span) throw new Unrestorable(`${file} is in JSON syntax, which is not edited.`);
    const source = verbatimSource(await this.draft.text(file));
    const value = { start: item.span.end - (item.attribute?.text.length ?? 0), end: item.span.end };
    this.draft.write(
      file,
      expression === undefined ? textWithout(source, [item.span]) : spliced(source.text, value, expression),
    );
  }

  private async setInJson({ file, item }: Found, json: string | undefined): Promise<void> {
    const text = await this.draft.text(file);
    const values = embeddedJson(text);
    const edited = {
      ...(isObject(values) && values),
      [item.key.slice(1)]: json && field(embeddedJson(`{"v":${json}}`), 'v'),
    };
    this.draft.write(file, `${JSON.stringify(edited, null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`);
  }

  /** Restores a file, or every file that a folder held. */
  async restoreFiles(path: string): Promise<void> {
    if (/^(?:\/|\.\.(?:\/|$))/.test(path)) return;
    for (const file of await this.old.filesAt(path)) {
      if (await this.draft.text(file)) continue;
      const text = await this.old.text(file);
      if (/[\0\uFFFD]/.test(text)) throw new Unrestorable(`It needs ${file}, which is gone and is not text.`);
      this.draft.write(file, text);
    }
  }

  /**
   * The module that a call of the draft names, with its folder restored if need be. Undefined for a module from outside
   * the repository.
   */
  async enter(scope: ModuleScope, name: string): Promise<ModuleScope | undefined> {
    const calls = await this.draft.find(settingAt(scope, blockKey('module', name)).location);
    const call = calls.find(({ item }) => item.block?.attributes.has('source'))?.item.block;
    const path = call && localModulePath(call);
    const folder = path && join(scope.folder, path, '.');
    if (!folder || folder.startsWith('..')) return undefined;
    const child = childScope(scope, name, folder);
    if ((await this.draft.filesOf(child)).length) return child;
    await this.restoreFiles(folder);
    for (const file of await this.draft.filesOf(child)) {
      for (const { labels } of blocksOf(await this.draft.body(file), 'module')) await this.enter(child, labels.join());
    }
    return child;
  }
}
