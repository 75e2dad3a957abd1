import { z } from 'zod';
import { UserError } from '../../../domain/errors.js';
import { textOf } from '../../../domain/estate/tracked.js';
import { field, type Json } from '../../../domain/json.js';
import { syntaxErrorIn } from '../../../infra/files/json-syntax.js';
import { decode, displayName, MEBIBYTE, readUserFile } from '../../../infra/files/read.js';
import { explainIssue } from '../../../infra/settings/problems.js';
import { YamlFile } from '../../../infra/settings/yaml-file.js';
import type { Problem } from '../../../ports/module.js';
import { isArmType } from '../../clouds/azure/what-if.js';
import type { AllowlistRule } from './rules/allowlist.js';

const filled = z.string().refine((text) => text.trim() !== '', 'must not be blank');
const comment = z.unknown().optional();
const value = z.custom<Json>();

/** Unknown keys are refused, because a misspelt guard would widen its rule. */
const Rule = z.strictObject({
  path: filled
    .refine((path) => path === path.trim(), 'must not start or end with a space')
    .refine((path) => !/\*[\d*]*\*/.test(path), 'must not repeat *, which stands for the digits of one position'),
  reason: filled,
  whenBeforeKeysSubsetOf: z.array(z.string()).optional(),
  whenBeforeEquals: value.optional(),
  whenBeforeIn: z.array(value).optional(),
  expires: z.iso.date('must be a date, such as 2030-01-31').optional(),
});

const AllowlistFile = z.strictObject({
  $schema: comment,
  $comment: comment,
  resourceTypes: z.record(
    z.string().refine(isArmType, 'must be an ARM type, such as Microsoft.Web/sites'),
    z.array(Rule),
  ),
});

const KEYS = [...Object.keys(Rule.shape), ...Object.keys(AllowlistFile.shape)];

function parseJson(source: string, name: string): Json {
  if (source.trim() === '')
    throw new UserError(`${name} is empty. An allowlist with no rules is {"resourceTypes": {}}.`);
  try {
    return JSON.parse(source) as Json;
  } catch {
    const { line, column, reason } = syntaxErrorIn(source);
    const hint = source.includes('resourceTypes')
      ? 'Look for a comment, a code fence, a trailing comma or a missing end.'
      : 'A what-if takes an allowlist, {"resourceTypes": {…}}, and not the rules of a Terraform root.';
    throw new UserError(`${name}:${line}: the allowlist is not valid JSON: at column ${column}, ${reason}. ${hint}`);
  }
}

function namingRule({ path, message }: Problem, json: Json): Problem {
  const [, type, index] = path;
  const rules = field(field(json, 'resourceTypes'), String(type));
  const own = Array.isArray(rules) && typeof index === 'number' ? textOf(rules[index], 'path') : '';
  return { path, message: own.trim() ? `${message} (the rule for ${own})` : message };
}

export function parseAllowlist(source: string, name: string): AllowlistRule[] {
  const json = parseJson(source, name);
  // JSON is YAML too. That parser knows the lines, and refuses a key given twice, which would drop a guard unseen.
  const file = new YamlFile(source.replaceAll('\t', ' ').replace(/\r\n?/g, '\n'), name);
  const { data, error } = AllowlistFile.safeParse(json, { reportInput: true });
  if (!data)
    throw file.toError(
      error.issues.flatMap((issue) => explainIssue(issue, KEYS)).map((problem) => namingRule(problem, json)),
    );
  return Object.entries(data.resourceTypes).flatMap(([type, rules]) =>
    rules.map((rule, index) => ({ ...rule, type, where: file.locate(['resourceTypes', type, index]) })),
  );
}

/** `name` is what a report calls the file. */
export async function readAllowlist(path: string, name = displayName(path)): Promise<AllowlistRule[]> {
  return parseAllowlist(decode(await readUserFile(path, MEBIBYTE)), name);
}
