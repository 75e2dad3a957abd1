import { z } from 'zod';
import type { CloudRules } from '../../domain/cloud-rules.js';
import { isProtected, NEVER_MUTED, type NoiseRule } from '../../domain/noise/rules.js';
import { withoutInstanceKeys } from '../../domain/plan/addresses.js';
import { decode, displayName, MEBIBYTE, readUserFile } from '../files/read.js';
import { explainIssue } from './problems.js';
import { listOf, oneLine, section, text } from './values.js';
import { YamlFile } from './yaml-file.js';

export const NOISE_FILE = 'driftwarden-noise.yaml';

const Rule = z
  .strictObject({
    type: oneLine.toLowerCase().optional(),
    address: text.optional(),
    attribute: text.regex(/^\w+(?:$|[.[])/, 'must start with the whole name of an attribute, such as tags.Scanned'),
    reason: text.max(2000, 'must be at most 2000 characters'),
    expires: text.pipe(z.iso.date('must be a date, such as 2030-01-31')),
  })
  .refine(({ type, address }) => type ?? address, 'needs a type or an address');

function coversProtected({ type, address = '', attribute }: z.output<typeof Rule>, cloudRules: CloudRules): boolean {
  return isProtected(type ?? withoutInstanceKeys(address).split('.').at(-2) ?? '', attribute, cloudRules);
}

/** `name` is what a report calls the file. */
export async function readNoiseRules(
  path: string,
  cloudRules: CloudRules,
  name = displayName(path),
): Promise<NoiseRule[]> {
  return parseNoiseRules(decode(await readUserFile(path, MEBIBYTE)), cloudRules, name);
}

export function parseNoiseRules(source: string, cloudRules: CloudRules, name: string): NoiseRule[] {
  const Allowed = Rule.refine((rule) => !coversProtected(rule, cloudRules), `is refused: ${NEVER_MUTED}`);
  const NoiseFile = section(z.strictObject({ rules: listOf(Allowed) }));
  const file = new YamlFile(source, name);
  const { data, error } = NoiseFile.safeParse(file.content ?? '', { reportInput: true });
  if (!data) throw file.toError(error.issues.flatMap((issue) => explainIssue(issue, [])));
  return data.rules.map((rule, index) => ({ ...rule, where: file.locate(['rules', index]) }));
}
