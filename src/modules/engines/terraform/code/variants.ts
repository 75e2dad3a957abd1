// Works out the ways in which one root is applied: which var files, backend files and workspace belong together.
// Files are paired only if their names are equal. Whatever else it would take to pair them is a doubt for a person.
import { basename, dirname } from 'node:path';
import type { JsonObject } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { listSome } from '../../../../domain/text.js';
import { literalOf } from '../../../../infra/hcl/syntax.js';
import { referencesIn } from '../../../../infra/hcl/walk.js';
import type { Doubt } from '../../../../ports/environment.js';
import { STATE_SETTINGS } from '../run/initialised-root.js';
import { missingSettings, type FoundRoot } from './find-roots.js';
import type { RootFiles, SettingsFile } from './root-files.js';

export interface Variant {
  name?: string;
  varFiles: SettingsFile[];
  backendFiles: SettingsFile[];
  /** One of its backend files has its name. */
  hasOwnBackend: boolean;
  /** The settings besides those files that select its state. */
  selection: JsonObject;
  doubt?: Doubt;
  notes: string[];
}

/** What the repository says about a root's workspaces. */
export interface WorkspaceSigns {
  /** The root's code, its backend or the folder of its var files speaks of workspaces. */
  isInCode: boolean;
  /** A script, pipeline or README selects a workspace, though perhaps for another root. */
  isInScripts: boolean;
  /** The workspaces that have a committed state. */
  committed: string[];
  /** The keys of the maps in which the code looks up its workspace. */
  lookedUp: string[];
}

/** These words say what kind of file it is, and not which environment it is for. */
const FILLER =
  /^(?:envs?|environments?|stages|(?:tf)?vars?|variables|values|inputs|param(?:eter)?s|settings|conf|configs?|configurations?|(?:tf)?backends?|(?:tf)?state|remote|terraform|tofu|tf|auto|workspaces?|subscriptions|accounts|)$/i;
const FOR_ALL = /^(?:common|globals?|shared|base|defaults|all|)$/;
const NAMES_ENVIRONMENT = /^(?:env|environment|stage)(?:_name)?$/;
/** Unlike an address or a connection string, these hold no credential, so what they read may be written out. */
const PLACES_STATE = [
  'bucket',
  'key',
  'prefix',
  'path',
  'storage_account_name',
  'container_name',
  'schema_name',
  'secret_suffix',
];
const SELECTS_STATE = ['workspace', 'backendConfig', 'backendConfigFiles'];

/** `Prod_EU` and `prod-eu` are one name. */
const keyOf = (name: string): string => name.toLowerCase().replace(/[._-]+/g, '-');
const pathsOf = (files: SettingsFile[]): string => listSome(files.map(({ path }) => path));

/** The environment that some steps of a path name, as they spell it. */
function nameIn(steps: string[], root: FoundRoot): string {
  const isFiller = (word = ''): boolean => FILLER.test(word) || word === root.backend?.type;
  const names = steps.map((step) => {
    // Words are at the even places, and what parts them at the odd ones.
    const parts = step.split(/([._-]+)/);
    while (parts.length && isFiller(parts[0])) parts.splice(0, 2);
    while (parts.length && isFiller(parts.at(-1))) parts.splice(-2);
    return parts.join('');
  });
  return unique(names.filter(Boolean)).join('-');
}

function stepsOf({ path }: SettingsFile, root: FoundRoot): string[] {
  const steps = path.replace(/\.\w+(?:\.json)?$/, '').split('/');
  // Outside the root, a path may say which root the file is for.
  return steps[0] === '..' ? steps.filter((step) => step !== '..' && step !== basename(root.directory)) : steps;
}

/** Groups files by the environment that they name. A folder that holds all of them names none. */
function byName(files: SettingsFile[], root: FoundRoot, known: string[] = []): Map<string, SettingsFile[]> {
  const [first = [], ...others] = files.map((file) => stepsOf(file, root).slice(0, -1));
  const firstOwn = first.findIndex((step, depth) => others.some((steps) => steps[depth] !== step));
  const common = others.length === 0 ? 0 : firstOwn < 0 ? first.length : firstOwn;
  const folders = groupBy(files, ({ path }) => dirname(path));
  const spellings = new Map(known.map((name) => [keyOf(name), name]));
  return groupBy(files, (file) => {
    const steps = stepsOf(file, root);
    const [whole, folder] = [steps, steps.slice(0, -1)].map((part) => nameIn(part, root));
    const [own = '', ownFolder = ''] = [steps.slice(common), steps.slice(common, -1)].map((part) => nameIn(part, root));
    // The files of one folder are parts of one environment if each sets other things.
    const set = (folders.get(dirname(file.path)) ?? []).flatMap(({ body }) => [...body.attributes.keys()]);
    const isPart = set.length > 0 && unique(set).length === set.length;
    const candidates = [whole, own, ...(isPart ? [folder, ownFolder] : [])].flatMap((name) => name || []);
    const paired = candidates.map((name) => spellings.get(keyOf(name))).find(Boolean);
    const name = paired ?? ((isPart && ownFolder) || own);
    if (!spellings.has(keyOf(name))) spellings.set(keyOf(name), name);
    return spellings.get(keyOf(name)) ?? name;
  });
}

/** Takes the files that are for every environment out of the groups. */
function takeShared(groups: Map<string, SettingsFile[]>, isShared: (name: string) => boolean): SettingsFile[] {
  return [...groups].flatMap(([name, files]) => (isShared(name) && groups.delete(name) ? files : []));
}

const setIn = (files: SettingsFile[]): string[] => files.flatMap(({ body }) => [...body.attributes.keys()]);

function unsetVariables(root: FoundRoot, files: SettingsFile[]): string[] {
  const set = setIn(files);
  return [...root.variables].flatMap(([name, isRequired]) => (isRequired && !set.includes(name) ? name : []));
}

/** The backend's settings that identify the state, as they are written. */
export function stateOf(root: FoundRoot, { backendFiles }: Pick<Variant, 'backendFiles'>): string {
  const bodies = [root.backend?.block ?? [], backendFiles.map(({ body }) => body)].flat();
  const all = bodies.flatMap((body) => [body, ...body.blocks]);
  const valueOf = (name: string): string | undefined =>
    all.flatMap(({ attributes }) => attributes.get(name)?.text ?? []).at(-1);
  return JSON.stringify([root.backend?.type, [...STATE_SETTINGS, 'name', 'workspace_key_prefix'].map(valueOf)]);
}

function lackedBy(root: FoundRoot, { backendFiles }: Variant): string[] {
  const given = setIn(backendFiles);
  return root.backend ? missingSettings(root.backend).filter((name) => !given.includes(name)) : [];
}

/** The variables from which OpenTofu's backend block makes the state's place, as this variant's files set them. */
function backendVariables(root: FoundRoot, { varFiles }: Variant): JsonObject {
  const read = PLACES_STATE.flatMap((name) => root.backend?.block.attributes.get(name)?.value ?? []).flatMap(
    referencesIn,
  );
  const given = read.flatMap(({ names: [kind, name = ''] }) => {
    const value = varFiles.map(({ body }) => literalOf(body, name)).findLast((set) => set !== undefined);
    return kind === 'var' && value !== undefined ? [[`TF_VAR_${name}`, String(value)] as const] : [];
  });
  return Object.fromEntries(given);
}

/** Decides how a variant's state differs from the others' states. */
function withOwnState(root: FoundRoot, variant: Variant, all: Variant[], signs: WorkspaceSigns): Variant {
  const { name: workspace = 'default' } = variant;
  const doubt = (why: string, guess?: JsonObject): Variant => ({
    ...variant,
    doubt: { why, guess, settledBy: SELECTS_STATE },
  });
  const lacked = lackedBy(root, variant);
  if (lacked.length) {
    const why = `no file gives its backend's ${listSome(lacked)}. Set backendConfig to what your pipeline passes to init`;
    const inWorkspace = signs.isInCode && variant.name ? ', and workspace if it selects one' : '';
    return doubt(why + inWorkspace, all.length === 1 ? {} : undefined);
  }
  if (variant.name === undefined) return variant;

  const env = backendVariables(root, variant);
  const stateWith = (other: Variant): string => stateOf(root, other) + JSON.stringify(backendVariables(root, other));
  const isShared = all.some((other) => other !== variant && stateWith(other) === stateWith(variant));
  if (!isShared && Object.keys(env).length) return { ...variant, selection: { env } };
  if (root.backend?.hasOneWorkspace && isShared)
    return doubt('its backend names one workspace, which the other var files would share. Set backendConfig');
  if (root.backend?.hasOneWorkspace) return variant;
  if (signs.committed.includes(workspace)) return { ...variant, selection: { workspace } };
  if (!isShared && variant.hasOwnBackend) {
    if (signs.isInCode)
      return doubt(`it has a backend file and the root uses workspaces, so "${workspace}" is a guess`, { workspace });
    const why =
      'a script selects workspaces, and it is taken to be for another root. Set workspace, or set it to default';
    return signs.isInScripts ? doubt(why, {}) : variant;
  }
  if (signs.isInCode && !root.backend?.selectsByTags) return { ...variant, selection: { workspace } };
  if (!isShared && !signs.isInCode) return variant;
  const why = signs.isInScripts
    ? `a script selects workspaces, so its state is taken to be the workspace "${workspace}"`
    : `nothing says how its state differs from the root's others, so the workspace "${workspace}" is a guess`;
  return doubt(`${why}. If your pipeline gives it a key instead, set backendConfig and no workspace`, { workspace });
}

function pairFiles(root: FoundRoot, files: RootFiles, signs: WorkspaceSigns): Variant[] {
  const backends = byName(files.backendFiles, root);
  // `shared.tfbackend` alone, or with a key of its own, is an environment.
  const isBase = (name: string): boolean =>
    name === '' || (FOR_ALL.test(keyOf(name)) && backends.size > 1 && !setIn(backends.get(name) ?? []).includes('key'));
  const baseBackend = takeShared(backends, isBase);
  const vars = byName(files.varFiles, root, [...backends.keys(), ...signs.committed]);
  const sharedVars = takeShared(vars, (name) => FOR_ALL.test(keyOf(name)) && !backends.has(name));
  const variantFor = (name?: string): Variant => ({
    name,
    varFiles: [...sharedVars, ...(vars.get(name ?? '') ?? [])],
    backendFiles: [...baseBackend, ...(backends.get(name ?? '') ?? [])],
    hasOwnBackend: backends.has(name ?? ''),
    selection: {},
    notes: [],
  });

  if (backends.size) {
    const unpaired = [...vars].filter(([name]) => !backends.has(name));
    const paired = [...backends.keys()].map(variantFor);
    const loose = pathsOf(unpaired.flatMap(([, named]) => named));
    return [
      ...paired.map((variant): Variant => {
        const why = `no var file has its name, and ${loose} may be meant for it. Set varFiles`;
        return unpaired.length && !vars.has(variant.name ?? '')
          ? { ...variant, doubt: { why, settledBy: ['varFiles'] } }
          : withOwnState(root, variant, paired, signs);
      }),
      ...unpaired.map(([name, named]) => ({
        ...variantFor(name),
        doubt: {
          why: `no backend file has the name of ${pathsOf(named)}. Give it one, or add it to the varFiles of the environments that use it`,
          settledBy: SELECTS_STATE,
        },
      })),
    ];
  }

  const named = [...vars.values()].flat();
  const set = setIn(named);
  const areAlternatives = vars.size > 1 && (set.length === 0 || unique(set).length < set.length);
  if (areAlternatives || signs.committed.length || (vars.size && signs.isInCode)) {
    const all = unique([...vars.keys(), ...signs.committed]).map(variantFor);
    return all.map((variant) => withOwnState(root, variant, all, signs));
  }

  const only = variantFor();
  const needed = unsetVariables(root, [...files.automatic, ...sharedVars]);
  only.varFiles.push(...named.filter((file) => setIn([file]).some((name) => needed.includes(name))));
  const optional = named.filter((file) => !only.varFiles.includes(file));
  if (signs.lookedUp.length)
    return signs.lookedUp.map((workspace) => {
      const why = `the code looks up "${workspace}" by its workspace, so that workspace is taken to exist`;
      return { ...only, name: workspace, doubt: { why, guess: { workspace }, settledBy: ['workspace'] } };
    });
  const variant = withOwnState(root, only, [only], signs);
  if (variant.doubt) return [variant];
  if (optional.length) {
    const why = `nothing says whether it is applied with ${pathsOf(optional)}. If it is, add that to varFiles`;
    return [{ ...variant, doubt: { why, guess: {}, settledBy: ['varFiles'] } }];
  }
  if (!signs.isInCode) return [variant];
  const why = 'it uses workspaces, and no file names them. Give each a block that sets workspace';
  return [{ ...variant, doubt: { why, guess: {}, settledBy: ['workspace'] } }];
}

function guessVariable(variable: string, name: string): Doubt {
  const why = `no file sets ${variable}, so it is taken to be "${name}"`;
  return { why, guess: { env: { [`TF_VAR_${variable}`]: name } }, settledBy: ['env', 'varFiles'] };
}

/** Nothing but their settings ties files from outside a root's folder to that root. */
function doubtOutside({ varFiles, backendFiles }: Variant): Doubt | undefined {
  const outside = [...varFiles, ...backendFiles].filter(({ path }) => path.startsWith('../'));
  const why = `it is given ${pathsOf(outside)} from outside its folder, because the settings fit. Check varFiles and backendConfigFiles`;
  return outside.length ? { why, guess: {}, settledBy: ['varFiles', 'backendConfigFiles'] } : undefined;
}

export function findVariants(root: FoundRoot, files: RootFiles, signs: WorkspaceSigns): Variant[] {
  return pairFiles(root, files, signs).map((variant) => {
    const required = unsetVariables(root, [...files.automatic, ...variant.varFiles]);
    const naming = variant.name && !variant.doubt ? required.find((name) => NAMES_ENVIRONMENT.test(name)) : undefined;
    const unset = required.filter((name) => name !== naming);
    const [doubt, ...further] = [
      variant.doubt,
      naming && guessVariable(naming, variant.name ?? ''),
      doubtOutside(variant),
    ].flatMap((found) => found || []);
    const notes = [
      ...further.map(({ why }) => `Also, ${why}.`),
      ...(files.strays.length ? [`It is not given ${pathsOf(files.strays)}, which sets none of its variables.`] : []),
      ...(unset.length ? [`No file sets ${listSome(unset)}. Give each as TF_VAR_NAME, in env or on the worker.`] : []),
    ];
    return { ...variant, doubt, notes };
  });
}
