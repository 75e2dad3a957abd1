import { matchesAny } from '../../../../../domain/cloud-rules.js';
import { field, leavesOf, type Json } from '../../../../../domain/json.js';
import type { ImportRules } from '../../../../../domain/provider-code.js';
import { CLOUD_RULES } from '../../../../clouds/index.js';

/** The first answer that some provider's import rules give. */
export function askProviders<Answer>(question: (rules: ImportRules) => Answer | undefined): Answer | undefined {
  for (const rules of CLOUD_RULES.imports) {
    const answer = question(rules);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** `name` is a provider's name, or a type or an address that starts with one. */
export function rulesOfProvider(name: string): ImportRules | undefined {
  return CLOUD_RULES.imports.find(({ provider }) => provider === name.split('_')[0]);
}

/** The id that imports a resource, from its values in a state. Undefined if it cannot be imported. Not redacted. */
export function importIdOf(type: string, values: Json): string | undefined {
  if (matchesAny(CLOUD_RULES.notImportableTypes, type)) return undefined;
  const special = askProviders((rules) => rules.importIdInState?.(type, values));
  if (special !== undefined) return special ?? undefined;
  const [id] = leavesOf(field(values, 'id'));
  return String(id?.value ?? '') || undefined;
}
