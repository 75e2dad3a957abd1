import { field, keysOf, type Json } from '../../../../../domain/json.js';
import { groupBy } from '../../../../../domain/lists.js';
import { jsonEncoded } from './text-functions.js';
import {
  documentOf,
  fromJson,
  isAbsent,
  isListable,
  memberOf,
  membersOf,
  MISSING,
  opaque,
  scalarOf,
  termOf,
  withOrigins,
  type Origin,
  type Value,
} from './value.js';

export const POLICY_DOCUMENT = 'data.aws_iam_policy_document';

const ARGUMENTS = {
  Sid: 'sid',
  Effect: 'effect',
  Action: 'actions',
  NotAction: 'not_actions',
  Resource: 'resources',
  NotResource: 'not_resources',
};
const PRINCIPALS = { Principal: 'principals', NotPrincipal: 'not_principals' };

const mapOf = (entries: [string, Value][]): Value => ({ data: new Map(entries), origins: [] });
const nameIn = (block: Value, argument: string): string => String(scalarOf(memberOf(block, argument)));

/** The data source writes a policy variable as `&{aws:username}`. */
function withPolicyVariables(value: Value): Value {
  if (typeof value.data === 'string') return { ...value, data: value.data.replaceAll('&{', '${') };
  return Array.isArray(value.data) ? { ...value, data: value.data.map(withPolicyVariables) } : value;
}

const listAt = (json: Json | undefined, key: string): Json[] => [field(json, key) ?? []].flat();

function principalBlocks(principals: Json | undefined): Json[] {
  if (principals === '*') return [{ type: '*', identifiers: ['*'] }];
  return keysOf(principals).map((type) => ({ type, identifiers: listAt(principals, type) }));
}

function conditionBlocks(conditions: Json | undefined): Json[] {
  return keysOf(conditions).flatMap((test) => {
    const variables = field(conditions, test);
    return keysOf(variables).map((variable) => ({ test, variable, values: listAt(variables, variable) }));
  });
}

function statementBlock(statement: Json): Json {
  return Object.fromEntries<Json>([
    ...Object.entries(ARGUMENTS).map(([key, name]): [string, Json] => [name, field(statement, key) ?? null]),
    ...Object.entries(PRINCIPALS).map(([key, type]): [string, Json] => [type, principalBlocks(field(statement, key))]),
    ['condition', conditionBlocks(field(statement, 'Condition'))],
  ]);
}

type Translation = Omit<Extract<Origin, { kind: 'translated' }>, 'kind'>;

/** A map with an entry for each value of the blocks' argument `key`. It is missing if there are no blocks. */
function grouped(whole: Translation, key: string, entryOf: (group: Translation) => Value): Value {
  const entries = [...groupBy(whole.made, (block) => nameIn(block, key))].map(([name, made]): [string, Value] => [
    name,
    entryOf({ blocks: whole.blocks, made, toBlocks: (form) => whole.toBlocks({ [name]: form }) }),
  ]);
  return withOrigins(entries.length ? mapOf(entries) : MISSING, { kind: 'translated', ...whole });
}

function joinedLists(group: Translation, argument: string): Value {
  const parts = group.made.map((block) => withPolicyVariables(memberOf(block, argument)));
  const rest = parts.map((part) => (isListable(part) ? '' : termOf(part))).join('');
  return {
    data: parts.flatMap(membersOf),
    rest,
    origins: [
      { kind: 'parts', parts },
      { kind: 'translated', ...group },
    ],
  };
}

function statementOf(block: Value): Value {
  const nested = (type: string, toBlocks: Translation['toBlocks']): Translation => {
    const blocks = memberOf(block, type);
    return { blocks, made: membersOf(blocks), toBlocks };
  };
  const entries = Object.entries(ARGUMENTS).map(([key, name]): [string, Value] => {
    const value = withPolicyVariables(memberOf(block, name));
    return [key, key === 'Effect' && isAbsent(value) ? { ...value, data: 'Allow' } : value];
  });
  for (const [key, type] of Object.entries(PRINCIPALS)) {
    const principals = nested(type, principalBlocks);
    const isEverybody = principals.made.some((value) => nameIn(value, 'type') === '*');
    entries.push([
      key,
      isEverybody ? fromJson('*') : grouped(principals, 'type', (same) => joinedLists(same, 'identifiers')),
    ]);
  }
  const byVariable = (tested: Translation): Value => grouped(tested, 'variable', (same) => joinedLists(same, 'values'));
  entries.push(['Condition', grouped(nested('condition', conditionBlocks), 'test', byVariable)]);
  // The block's arguments have other names than the statement's keys, so nothing is added to it by key.
  const origins = block.origins.map((origin) => (origin.kind === 'body' ? { ...origin, isTranslated: true } : origin));
  // Blocks that are not known, such as those of a loop over a data source, may still change.
  const rest = [...Object.values(PRINCIPALS), 'condition'].map((type) => memberOf(block, type).rest ?? '').join('');
  return { ...mapOf(entries), origins, rest };
}

/** The statements of each document in a list of them. Those that cannot be read are its `rest`. */
function statementsIn(documents: Value): Value[] {
  const unknown = (value: Value): Value => ({ data: [], origins: [], rest: termOf(opaque('documents', [value])) });
  const lists = membersOf(documents).map((text) => {
    const statements = memberOf(documentOf(text) ?? opaque('document', [text]), 'Statement');
    if (statements.data instanceof Map) return { ...statements, data: [statements] };
    return Array.isArray(statements.data) || isAbsent(text) || text.data === '' ? statements : unknown(text);
  });
  return isAbsent(documents) || isListable(documents) ? lists : [...lists, unknown(documents)];
}

/** The attributes of an `aws_iam_policy_document`, with origins that lead from its JSON back to its blocks. */
export function evaluatePolicyDocument(body: Value): Value {
  const blocks = memberOf(body, 'statement');
  const made = membersOf(blocks);
  const own: Value = {
    data: made.map(statementOf),
    rest: blocks.rest,
    origins: [{ kind: 'translated', blocks, made, toBlocks: (statements) => [statements].flat().map(statementBlock) }],
  };
  const parts = [
    ...statementsIn(memberOf(body, 'source_policy_documents')),
    own,
    ...statementsIn(memberOf(body, 'override_policy_documents')),
  ];
  // A later statement takes the place of an earlier one with the same id.
  const bySid = new Map(
    parts.flatMap(membersOf).map((statement, index) => {
      const sid = scalarOf(memberOf(statement, 'Sid')) ?? '';
      return [sid === '' ? index : String(sid), statement];
    }),
  );
  const rest = parts.map((part) => part.rest ?? '').join('');
  const statements: Value =
    parts.length === 1 ? own : { data: [...bySid.values()], rest, origins: [{ kind: 'parts', parts }] };
  const version = memberOf(body, 'version');
  const json = jsonEncoded(
    mapOf([
      ['Version', isAbsent(version) ? { ...version, data: '2012-10-17' } : version],
      ['Statement', statements],
    ]),
  );
  return mapOf([
    ['json', json],
    ['minified_json', json],
  ]);
}
