import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { embeddedJson, isObject, leavesOf, type Json } from '../../../../domain/json.js';
import type { BucketSetting } from './bucket-table.js';
import { objectsIn, parameter, partsAt, plainName, type Call } from './request.js';
import { texts, verdict } from './sent-values.js';

/** The provider stores these values for a field that a request leaves out or turns off. */
const UNSET = /^(?:|0|false|Disabled|Suspended)$/;

/** The provider joins a redirect's protocol and host, keeps only the day of a date, and has `true` for `Enabled`. */
function comparable(values: string[]): string[] {
  return values
    .filter((value) => !UNSET.test(value))
    .flatMap((value) => value.split('://'))
    .map((value) => (value === 'Enabled' ? 'true' : value.replace(/T00:00:00(?:\.0+)?Z$/, '')))
    .sort();
}

function liveValues(block: Json, path: string): string[] {
  const parts = partsAt(block, path).map((part) => embeddedJson(part) ?? part);
  const tagKeys = path.endsWith('tags') ? parts.filter(isObject).flatMap((tags) => Object.keys(tags)) : [];
  return comparable([...texts(parts), ...tagKeys]);
}

const sentParts = (block: Json, paths: string | string[]): Json[] =>
  [paths].flat().flatMap((path) => partsAt(block, path));

function isSameBlock({ fields, optional }: BucketSetting, sent: Json, live: Json): boolean {
  return Object.entries(fields).every(([name, paths]) => {
    const parts = sentParts(sent, paths);
    if (parts.length === 0 && optional?.includes(name)) return true;
    return JSON.stringify(comparable(texts(parts))) === JSON.stringify(liveValues(live, name));
  });
}

/** A block with nothing set is the same as no block. */
function isSameSetting(setting: BucketSetting, sentBlocks: Json[], liveValue: Json): boolean {
  const sent = sentBlocks.length ? sentBlocks : [{}];
  const live = [liveValue].flat();
  const present = live.length ? live : [{}];
  return (
    sent.every((block) => present.some((other) => isSameBlock(setting, block, other))) &&
    present.every((other) => sent.some((block) => isSameBlock(setting, block, other)))
  );
}

/** Whether a call left one of `aws_s3_bucket`'s settings as it is live. */
export function judgeSetting(setting: BucketSetting, live: Json, { operation, request }: Call): Judgement {
  if (operation === setting.remove)
    return verdict([{}, setting.byDefault ?? {}].some((block) => isSameSetting(setting, [block], live)));
  if (!setting.put.includes(operation)) return 'unrelated';
  const body = parameter(request, setting.body);
  if (body === undefined) return 'possible';
  return verdict(isSameSetting(setting, setting.blocks ? partsAt(body, setting.blocks) : [body], live));
}

/**
 * Flattens a block for comparison. A setting's own resource names its fields as the API does, except for plurals, and
 * holds a filter's tags as a map.
 */
function fieldsOf(block: Json): string {
  const fields = leavesOf(block).flatMap(({ keys, value }) => {
    const name = keys.at(-1) ?? '';
    const pairs = keys.at(-2) === 'tags' ? { key: name, value } : { [plainName(name).replace(/s$/, '')]: value };
    return Object.entries(pairs).flatMap(([key, text]) => comparable([String(text)]).map((part) => `${key}=${part}`));
  });
  return JSON.stringify(fields.filter((text) => !text.startsWith('xmln=')).sort());
}

/** Whether a request has a block of a resource such as `aws_s3_bucket_cors_configuration`. */
export function holdsBlock(request: Json, block: Json): boolean {
  const wanted = fieldsOf(block);
  return objectsIn(request).some((sent) => fieldsOf(sent) === wanted);
}
