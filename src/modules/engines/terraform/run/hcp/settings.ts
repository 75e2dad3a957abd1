import { basename, resolve } from 'node:path';
import { CheckFailure } from '../../../../../domain/errors.js';
import { isObject, type Json, type JsonObject } from '../../../../../domain/json.js';
import { blocksOf, type Block, type Body, type HclFile } from '../../../../../infra/hcl/syntax.js';
import type { Variables } from '../../../../../infra/process/environment.js';
import { evaluate, type Scope } from '../../code/model/evaluate.js';
import { fromJson, opaque, toJson, type Value } from '../../code/model/value.js';
import {
  asOneBody,
  automaticVarFiles,
  CODE_FILE,
  filesIn,
  filesMentioning,
  OVERRIDE_FILE,
  readCode,
} from '../../code/module-files.js';

/** What `init` is about to be given. It may hold secrets. */
export interface InitRequest {
  root: string;
  isTofu: boolean;
  env: Variables;
  workspace: string;
  /** Each value of `-backend-config`, in order: a file, or `KEY=VALUE`. */
  backendConfig: string[];
  /** `-var` and `-var-file`, in order. */
  variableFlags: string[];
}

/** A `cloud` block or a `remote` backend, as the engine will read it. */
export interface HcpSettings {
  type: 'cloud' | 'remote';
  hostname: string;
  organization: string;
  token: string;
  name: string;
  prefix: string;
  tags: Json[] | JsonObject | undefined;
}

/** The files that the engine reads and that hold any of these words, with the override files last. */
async function codeWith({ root, isTofu }: InitRequest, ...words: string[]): Promise<HclFile[]> {
  const paths = await filesIn(root, CODE_FILE);
  const isRead = (path: string): boolean =>
    !basename(path).startsWith('.') &&
    (/\.tofu(?:\.json)?$/.test(path)
      ? isTofu
      : !(isTofu && paths.includes(path.replace(/\.tf(?=(?:\.json)?$)/, '.tofu'))));
  const isOverride = ({ source }: HclFile): number => Number(OVERRIDE_FILE.test(source.path));
  const files = (await filesMentioning(root, ...words)).filter(({ source }) => isRead(source.path));
  return files.sort((a, b) => isOverride(a) - isOverride(b));
}

/** The root's variables and locals, which OpenTofu works out before `init`. A later value replaces an earlier one. */
async function earlyScope(request: InitRequest): Promise<Scope> {
  const { root, env, variableFlags } = request;
  const pending = new Map<string, () => Value>();
  const reference = (first: string, name: string): Value => {
    const key = `${first}.${name}`;
    const make = pending.get(key);
    // A cycle of locals reads this placeholder.
    pending.set(key, () => opaque(key));
    const value = make?.() ?? opaque(key);
    pending.set(key, () => value);
    return value;
  };
  const scope: Scope = { module: { reference, document: () => undefined }, names: new Map() };
  const assign = (first: string, { attributes }: Body): void => {
    for (const [name, { value }] of attributes) pending.set(`${first}.${name}`, () => evaluate(value, scope));
  };

  const module = asOneBody(await codeWith(request, 'variable', 'locals'));
  for (const locals of blocksOf(module, 'locals')) assign('local', locals);
  for (const { labels, attributes } of blocksOf(module, 'variable')) {
    const fallback = attributes.get('default');
    if (fallback) pending.set(`var.${labels.join()}`, () => evaluate(fallback.value, scope));
  }
  for (const [name, value] of Object.entries(env))
    if (name.startsWith('TF_VAR_')) pending.set(name.replace('TF_VAR_', 'var.'), () => fromJson(value));
  for (const file of await automaticVarFiles(root)) assign('var', await readCode(file));
  for (const flag of variableFlags) {
    const [, name, value = ''] = /^-var=([^=]+)=(.*)$/s.exec(flag) ?? [];
    if (name) pending.set(`var.${name}`, () => fromJson(value));
    else assign('var', await readCode(resolve(root, flag.replace('-var-file=', ''))));
  }
  return scope;
}

/** A body's settings. One that cannot be worked out is undefined, and one that is not set is absent. */
function settingsIn(body: Body, scope: Scope): Map<string, Json | undefined> {
  const settings = new Map([...body.attributes].map(([name, { value }]) => [name, toJson(evaluate(value, scope))]));
  for (const block of blocksOf(body, 'workspaces')) {
    const inner = [...settingsIn(block, scope)];
    const isKnown = inner.every(([, value]) => value !== undefined);
    settings.set('workspaces', isKnown ? (Object.fromEntries(inner) as JsonObject) : undefined);
  }
  return settings;
}

/** Undefined for a root that keeps its state anywhere else. */
export async function readHcpSettings(request: InitRequest): Promise<HcpSettings | undefined> {
  const { root, env, backendConfig } = request;
  const isBackend = ({ type }: Block): boolean => type === 'backend' || type === 'cloud';
  const module = asOneBody(await codeWith(request, 'backend', 'cloud'));
  const block = blocksOf(module, 'terraform')
    .flatMap(({ blocks }) => blocks)
    .findLast(isBackend);
  if (!block || (block.type === 'backend' && block.labels.join() !== 'remote')) return undefined;

  const scope = await earlyScope(request);
  const settings = settingsIn(block, scope);
  for (const item of backendConfig) {
    const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(item) ?? [];
    const given = key ? [[key, value] as const] : settingsIn(await readCode(resolve(root, item)), scope);
    for (const [name, setting] of given) settings.set(name, setting);
  }
  const unknown = ['hostname', 'organization', 'token', 'workspaces'].find(
    (name) => settings.has(name) && settings.get(name) === undefined,
  );
  if (unknown) {
    const why = 'driftwarden must find the workspace before init, which would create a missing one';
    const fix = 'Give its variables values in varFiles, or write it out.';
    throw new CheckFailure('configuration', `The backend's "${unknown}" could not be worked out, and ${why}. ${fix}`);
  }

  const type = block.type === 'cloud' ? 'cloud' : 'remote';
  const text = (value: Json | undefined): string => (typeof value === 'string' ? value : '');
  const fromEnv = (name: string): string => (type === 'cloud' ? text(env[name]) : '');
  // JSON syntax may write a block as a list of one object.
  const [workspaces] = [settings.get('workspaces')].flat();
  const { name, prefix, tags } = isObject(workspaces) ? workspaces : ({} as JsonObject);
  return {
    type,
    hostname: (text(settings.get('hostname')) || fromEnv('TF_CLOUD_HOSTNAME') || 'app.terraform.io').toLowerCase(),
    organization: text(settings.get('organization')) || fromEnv('TF_CLOUD_ORGANIZATION'),
    token: text(settings.get('token')),
    name: text(name),
    prefix: text(prefix),
    tags: Array.isArray(tags) || isObject(tags) ? tags : undefined,
  };
}
