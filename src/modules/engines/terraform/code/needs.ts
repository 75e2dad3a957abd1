import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { unique } from '../../../../domain/lists.js';
import { parseHcl } from '../../../../infra/hcl/parse.js';
import { blocksOf, literalOf, textAt, type Block } from '../../../../infra/hcl/syntax.js';
import type { Variables } from '../../../../infra/process/environment.js';
import type { Environment } from '../../../../ports/environment.js';
import type { ProviderUse, RootNeeds, StateUse } from '../../../../ports/policy.js';
import { terraformSettings } from '../settings.js';
import { bodyValue } from './model/blocks.js';
import type { Scope } from './model/evaluate.js';
import { ModuleInstance, type RootInputs } from './model/module-instance.js';
import { Planned } from './model/planned.js';
import { Code, localFolderOf } from './model/repository-code.js';
import { entriesOf, isAbsent, isListable, scalarOf, type Value } from './model/value.js';
import {
  addressText,
  asOneBody,
  automaticVarFiles,
  OVERRIDE_FILE,
  providerUsedBy,
  readCode,
  readCodeFiles,
} from './module-files.js';

type Settings = Map<string, string | undefined>;

/** These providers call no service, so their types need no rights. */
const LOCAL_PROVIDERS = ['terraform', 'archive', 'cloudinit', 'local', 'null', 'random', 'template', 'time', 'tls'];
const PREFIXES: Record<string, string> = { resource: '', data: 'data.', ephemeral: 'ephemeral.' };

/** Flattens a value to dotted names. The first of several blocks or items has no index. */
function flatten(value: Value, name = ''): [string, string | undefined][] {
  if (value.data === null) return [];
  if (!isListable(value)) return [[name, isAbsent(value) ? undefined : scalarOf(value)?.toString()]];
  return entriesOf(value).flatMap(([key, member]) =>
    flatten(member, [name, key].filter((part) => part !== '' && part !== 0).join('.')),
  );
}

const settingsOf = (block: Block, scope: Scope): Settings => new Map(flatten(bodyValue(block, scope)));

const nameOfProvider = (block: Block): string => [...block.labels, literalOf(block, 'alias') ?? []].flat().join('.');

export interface RootCode {
  environment: Environment;
  checkout: string;
  workspace: string;
  env: Variables;
  /** The folders of the modules that were downloaded, by the start of their resources' addresses. */
  installed: Map<string, string>;
}

/** Walks a root's modules. A block counts whatever its `count` is, since the state may still hold its instances. */
class NeedsReader {
  readonly needs: RootNeeds = { providers: [], states: [], keyProviders: [], gaps: [] };
  private readonly defaults = new Map<string, ProviderUse>();

  constructor(
    private readonly root: RootCode,
    private readonly inputs: RootInputs,
  ) {}

  async readRoot(): Promise<void> {
    const { root: folder } = this.inputs.deployment;
    const module = new ModuleInstance(this.inputs, folder);
    const blocks = await this.blocksIn(folder);
    await this.readBackend(blocks, module.scope);
    for (const block of blocksOf({ blocks }, 'terraform', 'encryption', 'key_provider')) {
      const [user = ''] = block.labels;
      if (user !== 'pbkdf2')
        this.needs.keyProviders.push({
          user,
          where: `key_provider "${user}"`,
          settings: settingsOf(block, module.scope),
        });
    }
    await this.readModule(module, [folder], '', new Map());
  }

  /** The blocks of override files come last. */
  private async blocksIn(folder: string): Promise<Block[]> {
    const all = await readCodeFiles(folder);
    const files = all.filter(({ source }) => this.inputs.deployment.isTofu || !/\.tofu(?:\.json)?$/.test(source.path));
    for (const { source } of files.filter(({ hasError }) => hasError)) {
      const name = source.path.replace(`${this.root.checkout}/`, '');
      this.needs.gaps.push(`${name} has a syntax error, so some of its blocks may not have been read.`);
    }
    const isOverride = ({ source }: Block): number => Number(OVERRIDE_FILE.test(source.path));
    return asOneBody(files.sort((a, b) => isOverride(a) - isOverride(b))).blocks;
  }

  private async readBackend(blocks: Block[], scope: Scope): Promise<void> {
    const block = [...blocksOf({ blocks }, 'terraform', 'cloud'), ...blocksOf({ blocks }, 'terraform', 'backend')].at(
      -1,
    );
    if (!block) return;
    const { backendConfig, backendConfigFiles, lock } = terraformSettings.read(this.root.environment);
    const files = await Promise.all(
      backendConfigFiles.map((file) => readCode(resolve(this.inputs.deployment.root, file))),
    );
    const given = await Promise.all(
      Object.entries(backendConfig).map(async ([name, value]) =>
        /^\s*[[{]/.test(value)
          ? [...settingsOf(await parseHcl(`${name} = ${value}`), scope)]
          : [[name, value] as const],
      ),
    );
    const settings = new Map([...[block, ...files].flatMap((part) => [...settingsOf(part, scope)]), ...given.flat()]);
    const user = block.labels[0] ?? block.type;
    const { workspace } = this.root;
    if (user !== 'local')
      this.needs.states.push({
        user,
        where: `the ${user} backend`,
        settings,
        workspace,
        access: lock ? 'lock' : 'watch',
      });
  }

  private remoteState(block: Block, scope: Scope, prefix: string): StateUse[] {
    const where = `${prefix}data.${block.labels.join('.')}`;
    const own = settingsOf(block, scope);
    const user = own.get('backend');
    if (!user) this.needs.gaps.push(`The code computes the backend of ${where}. Allow reading that state.`);
    const settings = new Map(
      [...own].flatMap(([name, value]) => (name.startsWith('config.') ? [[name.slice('config.'.length), value]] : [])),
    );
    const workspace = own.has('workspace') ? own.get('workspace') : 'default';
    return user && user !== 'local' ? [{ user, where, settings, workspace, access: 'read' }] : [];
  }

  /** `folders` leads from the root to this module. `inherited` has the providers that its caller gives it. */
  private async readModule(
    module: ModuleInstance,
    folders: string[],
    prefix: string,
    inherited: Map<string, ProviderUse>,
  ): Promise<void> {
    const folder = folders.at(-1) ?? '';
    const blocks = await this.blocksIn(folder);
    const own = new Map<string, ProviderUse>();
    for (const block of blocksOf({ blocks }, 'provider')) {
      const name = nameOfProvider(block);
      const settings = new Map([...(own.get(name)?.settings ?? []), ...settingsOf(block, module.scope)]);
      const where = `provider "${name}"${prefix && ` in ${prefix.slice(0, -1)}`}`;
      // An empty block in a module only stands for what the caller passes.
      if (!prefix || [...settings.keys()].some((key) => key !== 'alias'))
        own.set(name, { user: block.labels.join(), where, settings, types: [] });
    }
    this.needs.providers.push(...own.values());
    const providers = new Map([...inherited, ...own]);

    for (const block of [...blocks, ...blocksOf({ blocks }, 'check', 'data')]) {
      // The object that a `removed` block names is refreshed until it has left the state.
      const removed = /^(?:module\.[\w-]+\.)*(?!module\.)(\w+)\./.exec(addressText(block, 'from') ?? '')?.[1];
      const [type] = block.type === 'removed' ? [removed] : block.type in PREFIXES ? block.labels : [];
      if (!type) continue;
      if (type === 'terraform_remote_state') this.needs.states.push(...this.remoteState(block, module.scope, prefix));
      const user = providerUsedBy(block) ?? type.replace(/_.*/, '');
      const name = (addressText(block, 'provider') ?? user).replace(/\[.*/, '');
      if (!LOCAL_PROVIDERS.includes(user))
        (providers.get(name) ?? this.defaultOf(user)).types.push((PREFIXES[block.type] ?? '') + type);
    }

    for (const block of blocksOf({ blocks }, 'module').filter(({ attributes }) => attributes.has('source'))) {
      const address = `${prefix}module.${block.labels.join()}`;
      const child = localFolderOf(block, folder) ?? this.root.installed.get(`${address}.`);
      if (!child || !existsSync(child) || folders.includes(child)) {
        this.needs.gaps.push(`The code of ${address} could not be read, so its types are missing.`);
        continue;
      }
      const passed = block.attributes.get('providers')?.value;
      const given = (passed?.kind === 'object' ? passed.entries : []).flatMap(({ key, value }) => {
        const provider = providers.get(textAt(value).replace(/"|\[.*/g, ''));
        return provider ? [[textAt(key).replaceAll('"', ''), provider] as const] : [];
      });
      await this.inputs.code.readModule(child);
      const call = { module, block, address, suffix: '', key: '', scope: module.scope };
      const instance = new ModuleInstance(this.inputs, child, call);
      await this.readModule(instance, [...folders, child], `${address}.`, new Map([...providers, ...given]));
    }
  }

  /** A provider that has no block. */
  private defaultOf(user: string): ProviderUse {
    const known = this.defaults.get(user);
    if (known) return known;
    const provider: ProviderUse = { user, where: `provider "${user}"`, settings: new Map(), types: [] };
    this.defaults.set(user, provider);
    this.needs.providers.push(provider);
    return provider;
  }
}

/** Reads what a plan would call from the code alone. Variables and locals are worked out where they can be. */
export async function needsOfCode(given: RootCode): Promise<RootNeeds> {
  const root = { ...given, checkout: await realpath(given.checkout) };
  const { environment, checkout, workspace, env, installed } = root;
  const folder = resolve(checkout, environment.directory);
  const named = terraformSettings.read(environment).varFiles.map((file) => resolve(folder, file));
  const varFiles = [...(await automaticVarFiles(folder)), ...named];
  const code = new Code(checkout, new Set());
  await code.readModule(folder);
  for (const file of varFiles) await code.read(file);
  const isTofu = environment.engine === 'opentofu';
  const deployment = { name: '', root: folder, isTofu, workspace, varFiles, env, installed };
  const reader = new NeedsReader(root, { code, deployment, planned: new Planned() });
  await reader.readRoot();
  const { needs } = reader;
  const providers = needs.providers.filter(({ user }) => !LOCAL_PROVIDERS.includes(user));
  return {
    ...needs,
    providers: providers.map((provider) => ({ ...provider, types: unique(provider.types).sort() })),
    gaps: unique(needs.gaps),
  };
}
