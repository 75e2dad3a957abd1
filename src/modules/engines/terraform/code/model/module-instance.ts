import { relative, resolve } from 'node:path';
import { groupBy } from '../../../../../domain/lists.js';
import { withoutInstanceKeys } from '../../../../../domain/plan/addresses.js';
import { literalOf, textAt, type Block, type Dialect, type Expression } from '../../../../../infra/hcl/syntax.js';
import { attributesAt, blockItem } from '../items.js';
import {
  childScope,
  defaultSetting,
  givenSetting,
  localSetting,
  type ModuleScope,
  type Setting,
} from '../references.js';
import { bodyValue, expandRepetition, type Repeat } from './blocks.js';
import type { Deployment } from './deployments.js';
import { assigned, evaluate, type ModuleContext, type Scope } from './evaluate.js';
import type { Planned } from './planned.js';
import { evaluatePolicyDocument, POLICY_DOCUMENT } from './policy-document.js';
import { localFolderOf, type Code, type CodeFile } from './repository-code.js';
import { fromJson, lazy, memberOf, MISSING, opaque, type Origin, type Value } from './value.js';
import { moduleVariable, rootVariable, withType } from './variables.js';

export interface RootInputs {
  code: Code;
  deployment: Deployment;
  planned: Planned;
  /** The folders of modules that were downloaded for another root, by what their calls ask for. */
  downloads?: Map<string, string>;
}

/** One instance of a block, in the module that declares it. */
export interface Instance extends Repeat {
  module: ModuleInstance;
  block: Block;
  address: string;
}

/** An instance, and each module call that leads to it, innermost first. */
export function chainOf(instance: Instance): Instance[] {
  return [instance, ...(instance.module.call ? chainOf(instance.module.call) : [])];
}

/** The same for calls that download the same module. */
export function downloadOf({ attributes }: Block): string {
  return JSON.stringify(['source', 'version'].map((name) => attributes.get(name)?.text));
}

/** As a reference names it: `TYPE.NAME`, `data.TYPE.NAME`, `module.NAME`. */
export function nameOf({ type, labels }: Block): string {
  return (type === 'resource' ? labels : [type, ...labels]).join('.');
}

export class ModuleInstance implements ModuleContext {
  readonly blocks: Block[];
  readonly scope: Scope = { module: this, names: new Map() };
  private readonly prefix: string;
  private readonly moduleScope: ModuleScope;
  private readonly byName: Map<string, Block>;
  private byKey: Map<string, Block[]> | undefined;
  private readonly values = new Map<string, Value>();
  private readonly instances = new Map<Block, Instance[]>();
  private readonly children = new Map<Instance, ModuleInstance | undefined>();

  constructor(
    private readonly inputs: RootInputs,
    readonly folder: string,
    readonly call?: Instance,
  ) {
    this.prefix = call ? `${call.address}.` : '';
    this.moduleScope = call
      ? childScope(call.module.moduleScope, call.block.labels.join(), folder)
      : { folder, prefix: '' };
    this.blocks = inputs.code.moduleBlocks(folder, inputs.deployment.isTofu);
    this.byName = new Map(this.blocks.map((block) => [nameOf(block), block]));
  }

  get files(): CodeFile[] {
    return this.inputs.code.filesOf(this.folder, this.inputs.deployment.isTofu) ?? [];
  }

  instancesOf(block: Block): Instance[] {
    const address = this.prefix + nameOf(block);
    const instances =
      this.instances.get(block) ??
      expandRepetition(block, this.scope, this.inputs.planned.keysOf(address)).map((repeat) => ({
        ...repeat,
        module: this,
        block,
        address: address + repeat.suffix,
      }));
    this.instances.set(block, instances);
    return instances;
  }

  /** Undefined for a module whose code is not at hand. */
  childOf(call: Instance): ModuleInstance | undefined {
    if (!this.children.has(call)) {
      const { installed } = this.inputs.deployment;
      const folder =
        localFolderOf(call.block, this.folder) ??
        installed.get(`${withoutInstanceKeys(call.address)}.`) ??
        this.inputs.downloads?.get(downloadOf(call.block));
      const isReadable = folder !== undefined && !this.isWithin(folder);
      this.children.set(call, isReadable ? new ModuleInstance(this.inputs, folder, call) : undefined);
    }
    return this.children.get(call);
  }

  /** The body of the provider block that `aws` or `aws.ALIAS` means here. */
  provider(name: string): Value {
    return this.remembered(`provider ${name}`, () => {
      const idOf = (block: Block): string => [...block.labels, literalOf(block, 'alias') ?? []].flat().join('.');
      const own = this.blocks.find((block) => block.type === 'provider' && idOf(block) === name);
      if (own) return bodyValue(own, this.scope);
      const passed = this.call?.block.attributes.get('providers')?.value;
      const entry = passed?.kind === 'object' ? passed.entries.find(({ key }) => textAt(key) === name) : undefined;
      return this.call?.module.provider(entry ? textAt(entry.value) : name) ?? MISSING;
    });
  }

  reference(first: string, name: string): Value {
    return this.remembered(`${first}.${name}`, () => this.resolve(first, name));
  }

  document(path: string, dialect: Dialect): Expression | undefined {
    return this.inputs.code.at(resolve(this.inputs.deployment.root, path))?.documents[dialect];
  }

  private isWithin(folder: string): boolean {
    return this.folder === folder || (this.call?.module.isWithin(folder) ?? false);
  }

  private remembered(key: string, make: () => Value): Value {
    if (!this.values.has(key)) {
      // A cycle of references reads this placeholder. The engine refuses cycles, but another root's code may have one.
      this.values.set(key, opaque(key));
      this.values.set(key, make());
    }
    return this.values.get(key) ?? MISSING;
  }

  private resolve(first: string, name: string): Value {
    const { deployment, planned } = this.inputs;
    const unknown = opaque(`${this.prefix}${first}.${name}`);
    if (first === 'terraform') return name === 'workspace' ? fromJson(deployment.workspace) : unknown;
    if (first === 'path') return fromJson((name === 'module' && relative(deployment.root, this.folder)) || '.');
    if (first === 'local') {
      const local = this.expressionAt(localSetting(this.moduleScope, name));
      return local ? assigned(local, this.scope) : unknown;
    }
    const block = this.byName.get(`${first === 'var' ? 'variable' : first}.${name}`);
    if (!block) return unknown;
    if (first === 'var') return this.variable(name, block);
    if (first === 'module')
      return this.collected(block, (call) => this.childOf(call)?.outputs() ?? opaque(call.address));
    if (first === POLICY_DOCUMENT)
      return this.collected(block, ({ scope }) => evaluatePolicyDocument(bodyValue(block, scope)));
    return this.collected(block, ({ address }) => planned.valueOf(address) ?? opaque(address));
  }

  private expressionAt({ location }: Setting): Expression | undefined {
    this.byKey ??= groupBy(this.blocks, (block) => blockItem(block).key);
    const blocks = this.byKey.get(location.path[0] ?? '') ?? [];
    return attributesAt({ attributes: new Map(), blocks }, location.path).at(-1)?.value;
  }

  private variable(name: string, block: Block): Value {
    const { call, scope, moduleScope } = this;
    const written = this.expressionAt(defaultSetting(moduleScope, name));
    const variable = { name, block, fallback: written ? evaluate(written, scope) : opaque(`var.${name}`) };
    const given = givenSetting(moduleScope, name);
    const value = call
      ? moduleVariable(variable, call.module.expressionAt(given), call)
      : rootVariable(variable, given.location, this.inputs.deployment, this.inputs.code, scope);
    return withType(value, block.attributes.get('type')?.value, scope);
  }

  private collected(block: Block, valueOf: (instance: Instance) => Value): Value {
    const instances = this.instancesOf(block);
    const [first] = instances;
    if (first?.suffix === '') return valueOf(first);
    if (first?.suffix === '[*]') {
      const value = valueOf(first);
      // The plan has no keys for a policy document, and its JSON is wanted whichever key it is read by.
      const origins: Origin[] = nameOf(block).startsWith(`${POLICY_DOCUMENT}.`) ? [{ kind: 'each', value }] : [];
      return { ...opaque('instances', [value]), origins };
    }
    const byKey = new Map(instances.map((instance) => [String(instance.key), valueOf(instance)]));
    return { data: block.attributes.has('count') ? [...byKey.values()] : byKey, origins: [] };
  }

  outputs(): Value {
    const outputs = this.blocks.flatMap(({ type, labels: [name = ''], attributes: given }): [string, Value][] => {
      const value = type === 'output' && given.get('value')?.value;
      return value ? [[name, lazy(() => this.remembered(`output ${name}`, () => evaluate(value, this.scope)))]] : [];
    });
    return { data: new Map(outputs), origins: [] };
  }

  defaultTags(resource: Block): Value {
    const named = resource.attributes.get('provider')?.value;
    const provider = this.provider(named ? textAt(named) : (resource.labels[0]?.split('_')[0] ?? ''));
    return ['default_tags', 0, 'tags'].reduce(memberOf, provider);
  }
}
