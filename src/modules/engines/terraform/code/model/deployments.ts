import { realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Expression } from '../../../../../infra/hcl/syntax.js';
import type { Environment } from '../../../../../ports/environment.js';
import type { FixContext } from '../../fixes/context.js';
import { readInstalledModules } from '../../run/initialised-root.js';
import { terraformSettings, type TerraformSettings } from '../../settings.js';
import { findRoots } from '../find-roots.js';
import { automaticVarFiles, VAR_FILE } from '../module-files.js';
import { Code, variableFileBody } from './repository-code.js';
import type { Value } from './value.js';

export interface Deployments {
  code: Code;
  own: Deployment;
  others: Deployment[];
}

/** One root with one set of inputs: an environment, or something else that is applied from this repository. */
export interface Deployment {
  /** In words, such as "the environment staging". */
  name: string;
  /** Set if it is a watched environment. */
  environment?: string;
  root: string;
  isTofu: boolean;
  workspace: string;
  /** Absolute paths. If two files set a variable, the later wins. */
  varFiles: string[];
  env: Record<string, string>;
  /** The values that a wrapper, such as Terragrunt, gives to the root's variables. */
  inputs?: (code: Code) => Value;
  /** What a new input is added to. */
  inputHolder?: (code: Code) => Expression<'object'> | undefined;
  /** Set if its code is not at hand, so that any change of its inputs has to count as a change. */
  isBlind?: boolean;
  /** The folders into which `init` downloaded modules, by the start of their resources' addresses. */
  installed: Map<string, string>;
}

/** Reads the deployments that a wrapper, such as Terragrunt, makes of the repository's code. */
export type ReadsWrapped = (context: FixContext, code: Code) => Promise<Deployments>;

type Settings = Pick<Environment, 'directory' | 'engine' | 'env'> & Pick<TerraformSettings, 'workspace' | 'varFiles'>;

const readSettings = (environment: Environment): Settings => ({
  ...environment,
  ...terraformSettings.read(environment),
});

const NOT_APPLIED = /example|sample|template/i;

export async function readDeployment(name: string, settings: Settings, top: string, code: Code): Promise<Deployment> {
  const root = resolve(top, settings.directory);
  const automatic = await automaticVarFiles(root).catch(() => []);
  const varFiles = [...automatic, ...settings.varFiles.map((file) => resolve(root, file))];
  await code.readModule(root);
  for (const file of varFiles) await code.read(file);
  const { engine, env, workspace = env.TF_WORKSPACE ?? 'default' } = settings;
  return { name, root, isTofu: engine === 'opentofu', workspace, varFiles, env, installed: new Map() };
}

/**
 * `init` downloads modules to a folder beside the clone. If this worker has not run `init` yet, a plan makes it do so.
 */
async function installedModules(context: FixContext, root: string): Promise<Map<string, string>> {
  const foreign = context.root.modules.flatMap(({ prefix, folder }) => (prefix && folder === undefined ? prefix : []));
  const folders = { checkout: context.top, root, data: join(dirname(context.top), 'data') };
  const read = async (): Promise<Map<string, string>> =>
    new Map(
      (await readInstalledModules(folders)).flatMap(({ prefix, folder }) =>
        foreign.includes(prefix) ? [[prefix, folder]] : [],
      ),
    );
  if ((await read()).size < foreign.length) await context.trials.plan(new Map());
  return read();
}

/** `staging.tfvars` beside this environment's `prod.tfvars` is another use of the root, configured here or not. */
async function unconfiguredDeployments(
  context: FixContext,
  known: Deployment[],
  top: string,
  code: Code,
): Promise<Deployment[]> {
  const { environment, files, root } = context;
  const namesIn = async (file: string): Promise<string[]> => {
    const read = await code.read(join(top, file));
    return [...((read && variableFileBody(read))?.attributes.keys() ?? [])];
  };
  const used = new Set(known.flatMap(({ varFiles }) => varFiles));
  const unused = files.filter(
    (file) => VAR_FILE.test(file) && !used.has(join(top, file)) && !NOT_APPLIED.test(basename(file)),
  );
  const deployments: Deployment[] = [];
  for (const own of root.varFiles) {
    const isBeside = (file: string): boolean =>
      dirname(file) === dirname(own) ||
      (basename(file) === basename(own) && dirname(dirname(file)) === dirname(dirname(own)));
    for (const file of unused.filter(isBeside)) {
      const ours = await namesIn(own);
      const theirs = await namesIn(file);
      if (!theirs.some((name) => ours.includes(name))) continue;
      const varFiles = root.varFiles.map((varFile) => join(top, varFile === own ? file : varFile));
      deployments.push(
        await readDeployment(`the root as ${file} sets it up`, { ...readSettings(environment), varFiles }, top, code),
      );
    }
  }
  return deployments;
}

/** This environment, and everything else in the repository that an edit could reach. */
export async function readDeployments(context: FixContext, readWrapped?: ReadsWrapped): Promise<Deployments> {
  const top = await realpath(context.top);
  const blank = new Code(top, new Set(context.files));
  const wrapped = await readWrapped?.(context, blank);
  const code = wrapped?.code ?? blank;
  const own = wrapped?.own ?? (await readDeployment('', readSettings(context.environment), top, code));
  own.installed = await installedModules(context, own.root);
  for (const folder of own.installed.values()) await code.readModule(folder);

  const others = [...(wrapped?.others ?? [])];
  for (const sibling of context.siblings) {
    if (wrapped && sibling.engine === context.environment.engine) continue;
    const deployment = await readDeployment(`the environment ${sibling.name}`, readSettings(sibling), top, code);
    others.push({ ...deployment, environment: sibling.name });
  }
  // The folders that look like roots are then the sources of its units.
  if (wrapped) return { code, own, others };
  others.push(...(await unconfiguredDeployments(context, [own, ...others], top, code)));
  // Only the backend lists the workspaces. A root that has one besides the default is taken to have more.
  if (own.workspace !== 'default' && !others.some(({ root }) => root === own.root)) {
    const settings = { ...readSettings(context.environment), workspace: 'default', varFiles: [] };
    others.push(await readDeployment('any other workspace of the root', settings, top, code));
  }
  const configured = [own, ...others].map(({ root }) => relative(top, root) || '.');
  for (const { directory, engine, varFiles } of await findRoots(top, context.files)) {
    if (configured.includes(directory)) continue;
    for (const given of varFiles.length ? varFiles.map((file) => [file]) : [[]])
      others.push(
        await readDeployment(`the root ${directory}`, { directory, engine, varFiles: given, env: {} }, top, code),
      );
  }
  return { code, own, others };
}
