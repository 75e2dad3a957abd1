import { join } from 'node:path';
import { isCollection, isNode, parseDocument } from 'yaml';
import type { WrittenRule } from '../../../../domain/findings/report.js';
import type { Draft, Obstacle } from '../../../../domain/fixes/draft.js';
import type { Effect } from '../../../../domain/fixes/proof.js';
import { withAnyIndex } from '../../../../domain/json-paths.js';
import { keysOf, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import { listSome } from '../../../../domain/text.js';
import { readSavedText } from '../../../../infra/files/read.js';
import type { Environment } from '../../../../ports/environment.js';
import type { FixRequest, FixTerms } from '../../../../ports/fix-context.js';
import { AzureClients } from '../../../clouds/azure/clients.js';
import { planVariables } from '../../../clouds/index.js';
import { narrowestRule } from '../rules/likely-noise.js';
import { allowlistOf } from '../run/root.js';
import { bicepSettings, inDirectory, USUAL_TEMPLATE } from '../settings.js';
import { declarationsFor } from './imports.js';
import { draftUpdate } from './update-code/index.js';

const EMPTY = '{\n  "resourceTypes": {}\n}\n';

/** Adds one item at the end of a list or an object, and leaves every other line as it is. */
function withItem(text: string, path: string[], item: (unit: string) => string): string {
  // JSON is YAML too, and that parser knows where each value ends.
  const node = parseDocument(text.replaceAll('\t', ' ')).getIn(path, true);
  if (!isCollection(node) || !isNode(node) || !node.range) throw new Error(`The allowlist has no ${path.join('.')}.`);
  const closer = node.range[1] - 1;
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const margin = unit.repeat(path.length);
  const before = text.slice(0, closer).trimEnd();
  const lines = `\n${item(unit)}`.replaceAll('\n', `\n${margin}${unit}`);
  return `${before}${node.items.length ? ',' : ''}${lines}\n${margin}${text.slice(closer)}`;
}

/** `text` is a valid allowlist, or empty where there is none yet. */
export function withRule(text: string, type: string, rule: WrittenRule): string {
  const source = text.trim() ? text : EMPTY;
  const types = keysOf((JSON.parse(source) as { resourceTypes: Json }).resourceTypes);
  const known = types.find((written) => written.toLowerCase() === type.toLowerCase());
  return known === undefined
    ? withItem(source, ['resourceTypes'], (unit) => `${JSON.stringify(type)}: ${JSON.stringify([rule], null, unit)}`)
    : withItem(source, ['resourceTypes', known], (unit) => JSON.stringify(rule, null, unit));
}

/** An edit of a template that other estates deploy changes them too. */
function withSharers(edit: Obstacle, { environment, siblings }: FixRequest): Obstacle {
  const templateOf = (environment: Environment): string =>
    `${environment.engine} ${inDirectory(environment, bicepSettings.read(environment).template ?? USUAL_TEMPLATE)}`;
  const names = siblings.filter((other) => templateOf(other) === templateOf(environment)).map(({ name }) => name);
  const isShared = names.length > 0 && /\.bicep$/i.test(edit.file ?? '');
  return isShared ? { ...edit, why: `${edit.why}. This file is also deployed to ${listSome(names)}` } : edit;
}

async function draftRules(context: FixRequest, { reason, expires }: FixTerms): Promise<Draft> {
  const { top, root, findings, siblings } = context;
  const file = root.noiseFile ?? '';
  const saved = await readSavedText(join(top, file));
  const differences = findings.flatMap(({ type, attributes }) => attributes.map((attribute) => ({ type, attribute })));
  const groups = groupBy(differences, ({ type, attribute }) => `${type.toLowerCase()} ${withAnyIndex(attribute.path)}`);
  const text = [...groups.values()].reduce((edited, group) => {
    const rule = narrowestRule(group.map(({ attribute }) => attribute));
    return withRule(edited, group[0]?.type ?? '', { ...rule, reason, expires });
  }, saved.text);
  const sharers = siblings.filter(
    (other) => other.engine === context.environment.engine && allowlistOf(other) === file,
  );
  const others = sharers.length ? `, here and in ${listSome(sharers.map(({ name }) => name))}` : '';
  const notes = [`A rule holds for every resource of its type that has this value${others}.`];
  return { files: new Map([[file, saved.asSaved(text)]]), obstacles: [], notes };
}

/** For an import, a person edits the template: the draft says where and how, and driftwarden checks that person's branch. */
export async function draftFix(effect: Effect, context: FixRequest, terms: FixTerms): Promise<Draft> {
  if (effect === 'noise') return draftRules(context, terms);
  if (effect !== 'import') return draftUpdate(context, terms.forAll);
  const edits = await declarationsFor(context, new AzureClients(planVariables(context.environment, context.parentEnv)));
  return { files: new Map(), obstacles: edits.map((edit) => withSharers(edit, context)) };
}
