import { textOf } from '../../../../domain/estate/tracked.js';
import { namesOn } from '../../../../domain/json-paths.js';
import { embeddedJson, isObject, leavesOf, mapFields, type Json } from '../../../../domain/json.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import { secretsIn } from '../../../../domain/secrets/collect.js';
import { SENSITIVE } from '../../../../domain/secrets/masks.js';
import { isSecretName, nameOfField, urlPasswordsIn } from '../../../../domain/secrets/patterns.js';
import { Redactor } from '../../../../domain/secrets/redactor.js';
import { isExpression, type WhatIf, type WhatIfChange } from '../../../clouds/azure/what-if.js';
import { APP_SETTINGS, isMasked } from './not-compared.js';

// A what-if marks nothing as sensitive, and prints some secure values in clear. So they are found by name and place.

const SECRET_NAME =
  /^(?:secure_?value|custom_?data|pwd|sas_?(?:ur[il]|key))$|(?:account|primary|secondary|master|workspace|instrumentation|subscription|auth(?:orization)?|encryption|license|storage|function|host)_?key$|connection_?strings?(?:__|:)\w+$/i;
/** Dotted names, without positions. */
const SECRET_PLACE = /(?:^|\.)(?:secrets|connectionStrings)\.(?:.+\.)?value$|(?:^|\.)protectedParameters\.value$/i;
/** Any value here may be a secret, and most are words such as "true", whose copies elsewhere give nothing away. */
const SETTINGS_PLACE = /(?:^|\.)(?:protected(?:Settings|Parameters)(?:\.|$)|appSettings\.value$)/i;
/** Resources whose `properties.value` is a secret. */
const HOLDS_SECRET =
  /^microsoft\.(?:keyvault\/vaults\/secrets|apimanagement\/service\/namedvalues|automation\/automationaccounts\/variables)$/i;
const CONNECTION_STRINGS = /\/config\/connectionstrings$/i;
/** In a connection string or a signed URL. */
const INLINE_SECRET =
  /(?<=(?:^|[;?&\s'"])(?:(?:Account|SharedAccess|Access|Instrumentation)Key|Password|Pwd|Secret|sig|code)=)[^;&\s'"]{6,}/gi;
const SHORTEST_TOKEN = 16;

type Resource = Pick<WhatIfChange, 'id' | 'type'>;
type Secrecy = 'secret' | 'setting' | undefined;

function secrecyAt({ id, type }: Resource, names: string[], label: string): Secrecy {
  const place = names.join('.');
  const isValue = names[0] === 'properties' && names.at(-1) === 'value';
  if (isSecretName(label) || SECRET_NAME.test(label) || SECRET_PLACE.test(place)) return 'secret';
  if (isValue && (HOLDS_SECRET.test(type) || CONNECTION_STRINGS.test(id))) return 'secret';
  return SETTINGS_PLACE.test(place) || (APP_SETTINGS.test(id) && names[0] === 'properties') ? 'setting' : undefined;
}

/** The value with each of its texts replaced. `path` is where it is in the resource. */
function mapTexts(change: Resource, value: Json, path: string, map: (text: string, secrecy: Secrecy) => string): Json {
  const walk = (inner: Json, names: string[], label: string): Json => {
    if (typeof inner === 'string') return inner && map(inner, secrecyAt(change, names, label));
    if (Array.isArray(inner)) return inner.map((item) => walk(item, names, label));
    return isObject(inner)
      ? mapFields(inner, (item, key) => walk(item, [...names, key], nameOfField(inner, key)))
      : inner;
  };
  const names = namesOn(path);
  return walk(value, names, names.at(-1) ?? '');
}

function secretsOf(change: WhatIfChange): string[] {
  const found: string[] = [];
  const collect = (text: string, secrecy: Secrecy): string => {
    const isToken = secrecy === 'setting' && text.length >= SHORTEST_TOKEN && /^(?=.*\d)[\w+/=~-]+$/.test(text);
    if ((secrecy === 'secret' || isToken) && !isExpression(text) && !isMasked(text)) found.push(text);
    if (!isExpression(text)) found.push(...(text.match(INLINE_SECRET) ?? []), ...urlPasswordsIn(text));
    const document = embeddedJson(text);
    if (document) mapTexts(change, document, '', collect);
    return text;
  };
  for (const side of [change.before, change.after]) mapTexts(change, side, '', collect);
  for (const { path, before, after } of change.deltas) {
    for (const side of [before, after]) mapTexts(change, side, path, collect);
    // The live side of a secure parameter is its value as last deployed.
    if (isMasked(after))
      found.push(...leavesOf(before).flatMap(({ value }) => (typeof value === 'string' ? value : [])));
  }
  return found;
}

/** Hides a what-if's secrets where they are, and their copies anywhere else. */
export class WhatIfRedactor extends Redactor {
  private readonly types: Map<string, string>;

  constructor({ changes = [], potentialChanges }: WhatIf, otherSecrets: string[]) {
    const all = [...changes, ...potentialChanges];
    super([...secretsIn(all.flatMap(secretsOf)), ...otherSecrets]);
    this.types = new Map(all.map(({ id, type }) => [id, type]));
  }

  /** `path` is where the value is in the resource; empty for the whole of it. */
  at(change: Resource, path: string, value: Json): Json {
    if (isEmpty(value)) return value;
    const hide = (text: string, secrecy: Secrecy): string =>
      secrecy || isMasked(text) ? SENSITIVE : text.replace(INLINE_SECRET, SENSITIVE);
    return this.value(mapTexts(change, value, path, hide));
  }

  /** ARM's answer as it came, in any of its forms, with its secrets hidden. */
  result(json: Json, resource: Resource = { id: '', type: '' }, prefix = ''): Json {
    if (Array.isArray(json)) return json.map((item) => this.result(item, resource, prefix));
    if (!isObject(json)) return this.value(json);
    const id = textOf(json, 'resourceId');
    const own = id ? { id, type: this.types.get(id) ?? '' } : resource;
    const path = typeof json.path === 'string' ? prefix + json.path : '';
    return mapFields(json, (value, key) =>
      key === 'before' || key === 'after' ? this.at(own, path, value) : this.result(value, own, path && `${path}.`),
    );
  }
}
