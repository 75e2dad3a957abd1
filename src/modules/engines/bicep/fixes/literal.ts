import { isObject, type Json } from '../../../../domain/json.js';

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', "'": "\\'", '\\': '\\\\', $: '\\$' };
/** What would end a string or start an expression in it, and what an editor or a terminal would not show. */
const SPECIAL = /['\\\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|\$(?=\{)/gu;

const escaped = (char: string): string => ESCAPES[char] ?? `\\u{${char.codePointAt(0)?.toString(16) ?? ''}}`;

const keyText = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : bicepLiteral(name));

/** A JSON value as a Bicep literal, on one line. */
export function bicepLiteral(value: Json): string {
  if (typeof value === 'string') return `'${value.replace(SPECIAL, escaped)}'`;
  // Bicep has only whole numbers.
  if (typeof value === 'number' && !Number.isSafeInteger(value)) return `json('${value}')`;
  if (Array.isArray(value)) return `[${value.map(bicepLiteral).join(', ')}]`;
  if (!isObject(value)) return String(value);
  const fields = Object.entries(value).map(([name, item]) => `${keyText(name)}: ${bicepLiteral(item)}`);
  return fields.length ? `{ ${fields.join(', ')} }` : '{}';
}
