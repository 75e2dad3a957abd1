import { field, isObject, keysOf, type Json } from '../../../../../domain/json.js';
import { groupBy } from '../../../../../domain/lists.js';
import { called } from './functions.js';
import { fromJson, isAbsent, memberOf, membersOf, opaque, scalarOf, termOf, type Value } from './value.js';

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

function listsBy(blocks: Value[], key: string, list: string): Value {
  const lists = [...groupBy(blocks, (block) => nameIn(block, key))].map(([name, same]): [string, Value] => {
    const parts = same.map((block) => withPolicyVariables(memberOf(block, list)));
    return [name, called('concat', parts)];
  });
  return mapOf(lists);
}

function statementOf(block: Value): Value {
  const entries = Object.entries(ARGUMENTS).map(([key, name]): [string, Value] => {
    const value = withPolicyVariables(memberOf(block, name));
    return [key, key === 'Effect' && isAbsent(value) ? { ...value, data: 'Allow' } : value];
  });
  for (const [key, type] of Object.entries(PRINCIPALS)) {
    const principals = membersOf(memberOf(block, type));
    const isEverybody = principals.some((value) => nameIn(value, 'type') === '*');
    if (principals.length)
      entries.push([key, isEverybody ? fromJson('*') : listsBy(principals, 'type', 'identifiers')]);
  }
  const tests = [...groupBy(membersOf(memberOf(block, 'condition')), (value) => nameIn(value, 'test'))];
  if (tests.length)
    entries.push(['Condition', mapOf(tests.map(([test, same]) => [test, listsBy(same, 'variable', 'values')]))]);
  // The block's arguments have other names than the statement's keys, so nothing is added to it by key.
  const origins = block.origins.map((origin) => (origin.kind === 'body' ? { ...origin, isTranslated: true } : origin));
  return { ...mapOf(entries), origins };
}

function blockOf(statement: Json): Json | undefined {
  if (!isObject(statement)) return undefined;
  const conditions = field(statement, 'Condition');
  const principals = (given: Json | undefined): Json[] =>
    given === '*'
      ? [{ type: '*', identifiers: ['*'] }]
      : keysOf(given).map((type) => ({ type, identifiers: [field(given, type) ?? []].flat() }));
  return Object.fromEntries<Json>([
    ...Object.entries(ARGUMENTS).map(([key, name]): [string, Json] => [name, field(statement, key) ?? null]),
    ...Object.entries(PRINCIPALS).map(([key, type]): [string, Json] => [type, principals(field(statement, key))]),
    [
      'condition',
      keysOf(conditions).flatMap((test) =>
        keysOf(field(conditions, test)).map((variable) => ({
          test,
          variable,
          values: [field(field(conditions, test), variable) ?? []].flat(),
        })),
      ),
    ],
  ]);
}

/** The attributes of an `aws_iam_policy_document`, with origins that lead from its JSON back to its blocks. */
export function evaluatePolicyDocument(body: Value): Value {
  const blocks = memberOf(body, 'statement');
  const others = ['source_policy_documents', 'override_policy_documents'].map((name) => memberOf(body, name));
  const statements: Value = {
    data: membersOf(blocks).map(statementOf),
    rest: (blocks.rest ?? '') + (others.every(isAbsent) ? '' : termOf(opaque('documents', others))),
    origins: blocks.origins.flatMap((origin) => (origin.kind === 'blocks' ? [{ ...origin, translate: blockOf }] : [])),
  };
  const version = memberOf(body, 'version');
  const json = called('jsonencode', [
    mapOf([
      ['Version', isAbsent(version) ? { ...version, data: '2012-10-17' } : version],
      ['Statement', statements],
    ]),
  ]);
  return mapOf([
    ['json', json],
    ['minified_json', json],
  ]);
}
