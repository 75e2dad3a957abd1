import { posix } from 'node:path';
import { unique } from '../../../../../domain/lists.js';
import { listSome } from '../../../../../domain/text.js';
import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { parseHcl } from '../../../../../infra/hcl/parse.js';
import { hclString } from '../../../../../infra/hcl/render.js';
import type { Environment } from '../../../../../ports/environment.js';
import { evaluate } from '../../code/model/evaluate.js';
import { terraformSettings } from '../../settings.js';
import type { FixContext } from '../context.js';
import { EditedCode } from '../update-code/edited-code.js';
import { Supplier } from '../update-code/own-value/supply.js';
import { isAtLeast } from './obstacles.js';

// An import block holds for every state that its directory is applied to. Where there are several, the import and its
// resource depend on a condition that is true in this environment alone.

export interface Condition {
  expression: string;
  /** The declaration and the value of its variable, if it needs one. */
  files: FileEdits;
}

export interface SharedRoot {
  /** Who else applies the directory, in words. */
  sharers: string[];
  /** Those of them that nobody watches. */
  unwatched: string[];
  /** `file` is the new file that holds the imports. Undefined if nothing tells this environment from the others. */
  conditionFor(file: string): Promise<Condition | undefined>;
}

const workspaceOf = (environment: Environment): string =>
  terraformSettings.read(environment).workspace ?? environment.env.TF_WORKSPACE ?? 'default';

/** A wrapper's unit has its own folder, which only its workspaces share. */
function sharedUnit({ environment }: FixContext, twins: Environment[]): SharedRoot | undefined {
  const workspace = workspaceOf(environment);
  if (twins.length === 0 && workspace === 'default') return undefined;
  const unwatched = twins.length ? [] : ['any other workspace of the unit'];
  const isOwn = twins.every((twin) => workspaceOf(twin) !== workspace);
  const condition: Condition = { expression: `terraform.workspace == ${hclString(workspace)}`, files: new Map() };
  return {
    sharers: [...twins.map(({ name }) => `the environment ${name}`), ...unwatched],
    unwatched,
    conditionFor: () => Promise.resolve(isOwn ? condition : undefined),
  };
}

async function findCondition(
  start: EditedCode,
  file: string,
  { redactor }: FixContext,
): Promise<Condition | undefined> {
  const need = {
    name: `enable_${posix.basename(file, '.tf')}`,
    description: `Whether this environment has the resources of ${posix.basename(file)}.`,
    type: 'bool',
    today: false,
    value: true,
  };
  for (const { expression, splices } of new Supplier(start, redactor).conditions(need, start.rootModule())) {
    const next = await start.after(splices);
    const parsed = (await parseHcl(`condition = ${expression}`)).attributes.get('condition')?.value;
    if (!next || !parsed || redactor.text(expression) !== expression) continue;
    const holdsHere = evaluate(parsed, next.rootModule().scope).data === true;
    if (holdsHere && next.twins.every((twin) => evaluate(parsed, next.rootModule(twin).scope).data === false))
      return { expression, files: await next.editsSince(start) };
  }
  return undefined;
}

/** Undefined if nothing else applies the environment's directory. */
export async function findSharedRoot(context: FixContext): Promise<SharedRoot | undefined> {
  const { environment, siblings, wrapper } = context;
  const twins = siblings.filter(({ directory }) => posix.relative(directory, environment.directory) === '');
  if (wrapper) return sharedUnit(context, twins);
  const { varFiles } = terraformSettings.read(environment);
  if (twins.length + varFiles.length === 0 && workspaceOf(environment) === 'default') return undefined;
  const start = await EditedCode.open(context);
  if (start.twins.length === 0) return undefined;
  return {
    sharers: unique(start.twins.map(({ name }) => name)),
    unwatched: unique(start.twins.flatMap((twin) => (twin.environment ? [] : twin.name))),
    conditionFor: (file) => findCondition(start, file, context),
  };
}

/** Why no import can be kept to this environment. Undefined if one can. */
export async function whyNotApart(shared: SharedRoot | undefined, context: FixContext): Promise<string | undefined> {
  if (!shared) return undefined;
  const lead = `its directory is also the code of ${listSome(shared.sharers)}, which would import it too`;
  if (!isAtLeast(context, 7))
    return `${lead}, and before 1.7 an import block takes no for_each: give the resource a count that is 0 there, and run the engine's import command here`;
  if (await shared.conditionFor('imported.tf')) return undefined;
  return `${lead}, and nothing in the repository tells this environment from that: give it a variable file or a workspace of its own`;
}
