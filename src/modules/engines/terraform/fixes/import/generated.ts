import { isObject, type Json } from '../../../../../domain/json.js';
import { parseHcl } from '../../../../../infra/hcl/parse.js';
import { constantOf, textAt, type Block, type Expression } from '../../../../../infra/hcl/syntax.js';
import { rulesOfProvider } from './provider-rules.js';

/** An argument or a block of a generated resource. Raw. */
export interface Setting {
  name: string;
  /** The names from the resource down to it, with dots and without positions. */
  path: string;
  /** Null for a block. */
  value: Json;
  /** The value is a document that goes through `jsonencode`. */
  isEncoded?: boolean;
  /** Set for a block. */
  inside?: Setting[];
  /** Why the setting is not written. Only a `spare` setting is written again if a plan needs it. */
  leftOut?: 'spare' | 'refused' | 'secret';
}

function encodedIn(expression: Expression): Expression | undefined {
  return expression.kind === 'call' && expression.name === 'jsonencode' ? expression.items[0] : undefined;
}

/** The engines generate only literals and `jsonencode`. Anything else reads as null, and so is never copied. */
function toJson(expression: Expression): Json {
  const document = encodedIn(expression);
  if (document) return JSON.stringify(toJson(document));
  if (expression.kind === 'tuple') return expression.items.map(toJson);
  if (expression.kind !== 'object') return constantOf(expression) ?? null;
  return Object.fromEntries(
    expression.entries.map(({ key, value }) => [String(constantOf(key) ?? textAt(key)), toJson(value)]),
  );
}

function argument(name: string, value: Json, above: string, takesBlocks: boolean): Setting[] {
  const path = above + name;
  if (!takesBlocks || !Array.isArray(value) || value.length === 0 || !value.every(isObject))
    return [{ name, path, value }];
  return value.map((item) => {
    const inside = Object.entries(item).flatMap(([key, part]) => argument(key, part, `${path}.`, takesBlocks));
    return { name, path, value: null, inside };
  });
}

/** In the order of the file. */
function settingsIn(block: Block, above: string, takesBlocks: boolean): Setting[] {
  const attributes = [...block.attributes].map(([name, attribute]) => ({ name, item: attribute }));
  const blocks = block.blocks.map((nested) => ({ name: nested.type, item: nested }));
  return [...attributes, ...blocks]
    .sort((a, b) => a.item.start - b.item.start)
    .flatMap(({ name, item }): Setting[] => {
      const path = above + name;
      if ('blocks' in item) return [{ name, path, value: null, inside: settingsIn(item, `${path}.`, takesBlocks) }];
      if (/^\s*#\s*sensitive/.test(item.source.text.slice(item.end)))
        return [{ name, path, value: null, leftOut: 'secret' }];
      const document = encodedIn(item.value);
      if (document) return [{ name, path, value: toJson(document), isEncoded: true }];
      return argument(name, toJson(item.value), above, takesBlocks);
    });
}

/** What `-generate-config-out` wrote, by address. */
export async function readGenerated(code: string): Promise<Map<string, Setting[]>> {
  return new Map(
    (await parseHcl(code)).blocks.map((block) => {
      const address = block.labels.join('.');
      return [address, settingsIn(block, '', rulesOfProvider(address)?.takesBlocks ?? false)];
    }),
  );
}

/** The settings at every depth. */
export function everySetting(settings: Setting[]): Setting[] {
  return settings.flatMap((setting) => [setting, ...everySetting(setting.inside ?? [])]);
}

/** The settings that would be written, at every depth. */
export function writtenSettings(settings: Setting[]): Setting[] {
  return settings.flatMap((setting) => (setting.leftOut ? [] : [setting, ...writtenSettings(setting.inside ?? [])]));
}
