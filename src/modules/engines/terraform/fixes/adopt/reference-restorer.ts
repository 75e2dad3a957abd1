import { join } from 'node:path';
import { formatAddress, parseAddress, selects } from '../../../../../domain/plan/addresses.js';
import type { Plan } from '../../../../../domain/plan/plan.js';
import { applySplices } from '../../../../../infra/hcl/splices.js';
import {
  blocksOf,
  constantOf,
  textAt,
  verbatimSource,
  type Block,
  type Expression,
} from '../../../../../infra/hcl/syntax.js';
import { descendantsOf, expressionsIn, nameAfter, referencesIn } from '../../../../../infra/hcl/walk.js';
import { attributeKey, blockKey, type Item } from '../../code/items.js';
import { addressText } from '../../code/module-files.js';
import { addressIn } from '../../code/refactorings.js';
import { givenSetting, localSetting, settingAt, type ModuleScope, type Setting } from '../../code/references.js';
import { Unrestorable, type Restored, type Restorer } from './restorer.js';

const rootOf = (scope: ModuleScope): ModuleScope => (scope.caller ? rootOf(scope.caller.scope) : scope);

function expressionsOf({ block, attribute }: Item): Expression[] {
  return block ? expressionsIn(block) : attribute ? [attribute.value] : [];
}

/**
 * The file that `"${path.module}/NAME"`, `"${path.root}/NAME"` or `file("NAME")` names, from the top of the repository.
 */
function fileNamedBy(expression: Expression, scope: ModuleScope): string | undefined {
  const inFolder = ({ folder }: ModuleScope, path: unknown): string | undefined =>
    typeof path === 'string' && path !== '' && !path.includes('*') ? join(folder, path, '.') : undefined;
  if (expression.kind === 'call' && /^(?:template)?file/.test(expression.name))
    return inFolder(rootOf(scope), constantOf(expression.items[0]));
  if (expression.kind !== 'template' || expression.parts.length !== 2) return undefined;
  const [base, rest] = expression.parts;
  const from = typeof base === 'object' && typeof rest === 'string' && /^\/./.test(rest) && nameAfter('path', base);
  return from === 'module' ? inFolder(scope, rest) : from === 'root' ? inFolder(rootOf(scope), rest) : undefined;
}

/** Brings back what restored code refers to. A name that the old code did not declare is an iterator, or the like. */
export class ReferenceRestorer {
  constructor(
    private readonly restorer: Restorer,
    private readonly plan: Plan,
  ) {}

  /** Follows the references of everything that has been restored, and of what that brings back in turn. */
  async restoreAll(): Promise<void> {
    const { restored } = this.restorer;
    for (let next = restored.shift(); next; next = restored.shift()) {
      const { scope, item } = next;
      for (const { names } of expressionsOf(item).flatMap(referencesIn)) await this.reference(next, names);
      await this.providerOf(next);
      await this.variablesOfCall(next);
      const files = expressionsOf(item)
        .flatMap(descendantsOf)
        .flatMap((expression) => fileNamedBy(expression, scope) ?? []);
      for (const file of files) await this.restorer.restoreFiles(file);
    }
  }

  private async reference(user: Restored, [kind = '', name = '', inner = '']: string[]): Promise<void> {
    const { restorer } = this;
    const { scope } = user;
    if (kind === 'var') await this.variable(scope, name);
    else if (kind === 'local') await restorer.restore(localSetting(scope, name));
    else if (kind === 'data') await restorer.restore(settingAt(scope, blockKey('data', name, inner)));
    else if (kind === 'ephemeral') await restorer.restore(settingAt(scope, blockKey('ephemeral', name, inner)));
    else if (kind === 'module') await this.module(user, name, inner);
    else {
      await this.provider(scope, kind, name);
      if (await this.isGone(settingAt(scope, blockKey('resource', kind, name))))
        await this.goneObject(user, `${kind}.${name}`);
    }
  }

  private async isGone({ location }: Setting): Promise<boolean> {
    return !(await this.restorer.draft.has(location)) && this.restorer.old.has(location);
  }

  /** A value comes back only if nothing else reads the variable, since the rest of the code would change with it. */
  private async variable(scope: ModuleScope, name: string): Promise<void> {
    const { base } = this.restorer;
    await this.restorer.restore(settingAt(scope, blockKey('variable', name)));
    const files = await Promise.all((await base.filesOf(scope)).map((file) => base.body(file)));
    const uses = (code: Block): number =>
      referencesIn(code).filter(({ names }) => names[0] === 'var' && names[1] === name).length;
    // A variable's own validation refers to it too.
    const declarations = files.flatMap((file) => blocksOf(file, 'variable')).filter(({ labels }) => labels[0] === name);
    const total = (blocks: Block[]): number => blocks.reduce((sum, block) => sum + uses(block), 0);
    if (total(files) <= total(declarations)) await this.restorer.restore(givenSetting(scope, name));
  }

  /** A module that stayed may have lost the variables that only this call set. */
  private async variablesOfCall({ scope, item: { block } }: Restored): Promise<void> {
    const child = block?.type === 'module' && (await this.restorer.enter(scope, block.labels.join()));
    if (child)
      for (const name of block.attributes.keys())
        await this.restorer.restore(settingAt(child, blockKey('variable', name)));
  }

  /** A module that holds no resource, such as one that makes names, can simply come back; the plan will tell. */
  private async module(user: Restored, name: string, output: string): Promise<void> {
    const { restorer } = this;
    const call = settingAt(user.scope, blockKey('module', name));
    if (await this.isGone(call)) {
      if (await this.followMove(user, `module.${name}`)) return;
      restorer.needsPlan = true;
      await restorer.restore(call);
    }
    const child = await restorer.enter(user.scope, name);
    if (child && output) await restorer.restore(settingAt(child, blockKey('output', output)));
  }

  private async goneObject(user: Restored, name: string): Promise<void> {
    if (await this.followMove(user, name)) return;
    const address = user.scope.prefix + name;
    const isLive = this.plan.resources.some(
      (change) => change.before !== null && selects(parseAddress(address), parseAddress(change.address)),
    );
    throw new Unrestorable(
      `It refers to ${address}, which is gone from the code ${isLive ? 'and is not in this case' : 'and from the state: restoring that would make it anew'}.`,
    );
  }

  /** If a `moved` block has since renamed what the restored code refers to, the reference takes the new name. */
  private async followMove(user: Restored, name: string): Promise<boolean> {
    const { draft } = this.restorer;
    const moves = (await draft.find(settingAt(user.scope, 'moved').location)).flatMap(({ item }) => item.block ?? []);
    const renames = new Map(moves.map((block) => [formatAddress(addressIn(block, 'from')), addressIn(block, 'to')]));
    const newest = moves.reduce((now) => formatAddress(renames.get(now) ?? parseAddress(now)), name);
    if (newest === name || parseAddress(newest).length !== 1) return false;
    for (const { file, item } of (await draft.find(user.location)).reverse()) {
      const splices = (item.span ? expressionsOf(item) : [])
        .flatMap(referencesIn)
        .filter((reference) => reference.names.slice(0, 2).join('.') === name && textAt(reference).startsWith(name))
        .map((reference) => ({ ...reference, end: reference.start + name.length, text: newest }));
      if (splices.length) draft.write(file, applySplices(verbatimSource(await draft.text(file)), splices).text);
    }
    return true;
  }

  private async providerOf({ scope, item: { block } }: Restored): Promise<void> {
    if (!block || !['resource', 'data', 'ephemeral'].includes(block.type)) return;
    const [name = '', alias] = addressText(block, 'provider')?.split('.') ?? [block.labels[0]?.split('_')[0]];
    await this.provider(scope, name, alias ?? '');
  }

  /** A module with no block for a provider's default configuration inherits its caller's. */
  private async provider(scope: ModuleScope, name: string, alias: string): Promise<void> {
    await this.restorer.restore(settingAt(scope, 'terraform', 'required_providers', attributeKey(name)));
    await this.restorer.restore(settingAt(scope, blockKey('provider', name, ...(alias ? [alias] : []))));
    if (scope.caller && !alias) await this.provider(scope.caller.scope, name, '');
  }
}
