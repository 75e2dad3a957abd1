import { join } from 'node:path';
import { addressOf, selects, stepsOf } from '../../../../../domain/plan/address-steps.js';
import type { Plan } from '../../../../../domain/plan/plan.js';
import { addressIn } from '../../code/refactorings.js';
import { attributeKey, blockKey } from '../../code/items.js';
import { referencesIn, valueOf, type Scope, type Setting } from '../../code/references.js';
import { Unrestorable, type Restored, type Restorer } from './restorer.js';
import { spliced } from '../splice.js';

const MODULE_FILE = /"\$\{path\.(module|root)\}\/([^"$*]+)"|\b(?:template)?file\w*\(\s*"([^"$*]+)"/g;

const at = (scope: Scope, ...path: string[]): Setting => ({ scope, place: { folder: scope.folder, path } });
const rootOf = (scope: Scope): Scope => (scope.caller ? rootOf(scope.caller.scope) : scope);
const wholeName = (name: string): RegExp => new RegExp(`(?<![\\w.-])${name.replaceAll('.', '\\.')}(?![\\w-])`, 'g');

/** Brings back what restored code refers to. A name that the old code did not declare is an iterator, or the like. */
export class Needs {
  constructor(
    private readonly restorer: Restorer,
    private readonly plan: Plan,
  ) {}

  /** Of everything that has been restored, and of what that brings back in turn. */
  async meet(): Promise<void> {
    const { restored } = this.restorer;
    for (let next = restored.shift(); next; next = restored.shift()) {
      for (const names of await referencesIn(next.source)) await this.reference(next, names);
      await this.providerOf(next);
      await this.variablesOfCall(next);
      const { scope } = next;
      for (const [, from, path = '', plain = ''] of next.source.matchAll(MODULE_FILE))
        await this.restorer.restoreFiles(join((from === 'module' ? scope : rootOf(scope)).folder, path + plain, '.'));
    }
  }

  private async reference(user: Restored, [kind = '', name = '', inner = '']: string[]): Promise<void> {
    const { restorer } = this;
    const { scope } = user;
    if (kind === 'var') await this.variable(scope, name);
    else if (kind === 'local') await restorer.restore(at(scope, 'locals', attributeKey(name)));
    else if (kind === 'data') await restorer.restore(at(scope, blockKey('data', name, inner)));
    else if (kind === 'ephemeral') await restorer.restore(at(scope, blockKey('ephemeral', name, inner)));
    else if (kind === 'module') await this.module(user, name);
    else {
      await this.provider(scope, kind, name);
      if (await this.isGone(at(scope, blockKey('resource', kind, name))))
        await this.goneObject(user, `${kind}.${name}`);
    }
  }

  private async isGone({ place }: Setting): Promise<boolean> {
    return !(await this.restorer.draft.has(place)) && this.restorer.old.has(place);
  }

  /** A value comes back only if nothing else reads the variable, since the rest of the code would change with it. */
  private async variable(scope: Scope, name: string): Promise<void> {
    const { base } = this.restorer;
    await this.restorer.restore(at(scope, blockKey('variable', name)));
    const texts = await Promise.all((await base.filesOf(scope)).map((file) => base.text(file)));
    const [own] = await base.find(at(scope, blockKey('variable', name)).place);
    if (!wholeName(`var.${name}`).test(texts.join('\n').replace(own?.source ?? '', '')))
      await this.restorer.restore(valueOf(scope, name));
  }

  /** A module that stayed may have lost the variables that only this call set. */
  private async variablesOfCall({ scope, item: { block } }: Restored): Promise<void> {
    const child = block?.type === 'module' && (await this.restorer.enter(scope, block.labels.join()));
    if (child)
      for (const name of block.attributes.keys()) await this.restorer.restore(at(child, blockKey('variable', name)));
  }

  /** A module that holds no resource, such as one that makes names, can simply come back; the plan will tell. */
  private async module(user: Restored, name: string): Promise<void> {
    const { restorer } = this;
    const call = at(user.scope, blockKey('module', name));
    if (await this.isGone(call)) {
      if (await this.followMove(user, `module.${name}`)) return;
      restorer.needsPlan = true;
      await restorer.restore(call);
    }
    const child = await restorer.enter(user.scope, name);
    if (!child) return;
    for (const [, output = ''] of user.source.matchAll(
      new RegExp(`\\bmodule\\.${name}(?:\\[[^\\]]*\\])?\\.([\\w-]+)`, 'g'),
    ))
      await restorer.restore(at(child, blockKey('output', output)));
  }

  private async goneObject(user: Restored, name: string): Promise<void> {
    if (await this.followMove(user, name)) return;
    const address = user.scope.prefix + name;
    const isLive = this.plan.resources.some(
      (change) => change.before !== null && selects(stepsOf(address), stepsOf(change.address)),
    );
    throw new Unrestorable(
      `It refers to ${address}, which is gone from the code ${isLive ? 'and is not in this case' : 'and from the state: restoring that would make it anew'}.`,
    );
  }

  /** What has been renamed since is referred to by its new name. */
  private async followMove(user: Restored, name: string): Promise<boolean> {
    const { draft } = this.restorer;
    const moves = (await draft.find(at(user.scope, 'moved').place)).flatMap(({ item }) => item.block ?? []);
    const renames = new Map(moves.map((block) => [addressOf(addressIn(block, 'from')), addressIn(block, 'to')]));
    const newest = moves.reduce((now) => addressOf(renames.get(now) ?? stepsOf(now)), name);
    if (newest === name || stepsOf(newest).length !== 1) return false;
    for (const { file, item, source } of await draft.find(user.place)) {
      if (item.span)
        draft.write(
          file,
          spliced(
            await draft.text(file),
            item.span,
            source.replace(wholeName(name), () => newest),
          ),
        );
    }
    return true;
  }

  private async providerOf({ scope, item: { block } }: Restored): Promise<void> {
    if (!block || !['resource', 'data', 'ephemeral'].includes(block.type)) return;
    const [name = '', alias] = block.attributes.get('provider')?.text.split('.') ?? [block.labels[0]?.split('_')[0]];
    await this.provider(scope, name, alias ?? '');
  }

  /** A module with no block for a provider's default configuration inherits its caller's. */
  private async provider(scope: Scope, name: string, alias: string): Promise<void> {
    await this.restorer.restore(at(scope, 'terraform', 'required_providers', attributeKey(name)));
    await this.restorer.restore(at(scope, blockKey('provider', name, ...(alias ? [alias] : []))));
    if (scope.caller && !alias) await this.provider(scope.caller.scope, name, '');
  }
}
