import { dirname } from 'node:path';
import { isSecretName, nameOfField } from '../../../../../domain/secrets/patterns.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { blocksOf, type Body } from '../../../../../infra/hcl/syntax.js';
import { literalsIn, literalsOf } from '../../../../../infra/hcl/walk.js';
import { CODE_FILE, isSensitive } from '../../code/module-files.js';
import type { Code, Timeline } from './code.js';
import { addedLines } from './finish.js';

/** A name with text or a heredoc for its value, in HCL, JSON or a comment. */
const NAMED_TEXT = /([\w-]+)"?\s*[=:]\s*(?:"((?:[^"\\\n]|\\.)+)"|<<)/g;

function namesSecret(added: string, redactor: Redactor): boolean {
  const pairs = [...added.matchAll(NAMED_TEXT)].map(([, name = '', value = '<<']) => ({ name, value }));
  return pairs.some(({ name, value }, index) => {
    const label = pairs[index - 1];
    const isNamed = isSecretName(label ? nameOfField({ [label.name]: label.value }, name) : name);
    return (isNamed && !value.includes('${')) || redactor.text(value) !== value;
  });
}

/** The values that a file gives to sensitive variables, as defaults, arguments or settings. */
function sensitiveValues(body: Body, names: Set<string>): string[] {
  const defaults = blocksOf(body, 'variable').filter(({ labels }) => names.has(labels.join()));
  return [
    ...defaults.flatMap((variable) => literalsOf(variable, 'default')),
    ...[body, ...blocksOf(body, 'module')].flatMap(({ attributes }) =>
      [...attributes].flatMap(([name, { value }]) => (names.has(name) ? literalsIn(value) : [])),
    ),
  ].filter(Boolean);
}

async function sensitiveVariables(draft: Code, folders: string[]): Promise<Set<string>> {
  const names = new Set<string>();
  for (const folder of new Set(folders)) {
    for (const file of await draft.filesOf({ folder })) {
      for (const variable of blocksOf(await draft.body(file), 'variable')) {
        const name = variable.labels.join();
        if (isSensitive(variable) || isSecretName(name)) names.add(name);
      }
    }
  }
  return names;
}

/**
 * The first file to which the draft would add a secret. The restored values are in no plan, so no plan has marked them
 * as sensitive.
 */
export async function fileWithSecret(
  timeline: Timeline,
  folders: string[],
  redactor: Redactor,
): Promise<string | undefined> {
  const { base, draft } = timeline;
  const names = await sensitiveVariables(draft, [...folders, ...[...draft.edits.keys()].map(dirname)]);
  for (const [file, added] of await addedLines(timeline)) {
    if (redactor.text(added) !== added || namesSecret(added, redactor)) return file;
    if (!CODE_FILE.test(file) && !file.includes('.tfvars')) continue;
    const had = sensitiveValues(await base.body(file), names);
    const has = sensitiveValues(await draft.body(file), names);
    if (has.some((value) => !had.includes(value))) return file;
  }
  return undefined;
}
