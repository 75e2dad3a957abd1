import { matchesPattern } from '../../../../domain/globs.js';
import { embeddedJson, field, type Json } from '../../../../domain/json.js';
import { isPolicy } from '../../../../domain/plan/meaning.js';
import { textsOf, unpaired } from '../../../../domain/risk/blocks.js';
import type { Effect, Part } from '../../../../domain/risk/effect.js';
import { isSecretName } from '../../../../domain/secrets/patterns.js';
import { includesCondition, readClauses, restrictsCaller, type Clause } from './conditions.js';

/** The values of `Action`, or with `isInverse`, those of `NotAction`. */
interface Names {
  values: string[];
  isInverse: boolean;
}

interface Statement {
  allows: boolean;
  principals: Names;
  actions: Names;
  resources: Names;
  clauses: Clause[];
}

/** Whoever may call one of these on any user, role or policy can give themselves everything else. */
const GIVES_ITSELF_MORE = [
  ...['User', 'Group', 'Role'].flatMap((noun) => [`iam:Attach${noun}Policy`, `iam:Put${noun}Policy`]),
  'iam:CreatePolicyVersion',
  'iam:UpdateAssumeRolePolicy',
];
const ANY_IAM_RESOURCE = /^(?:\*|arn:[^:]*:(?:iam|\*):.*:(?:(?:user|group|role|policy)\/)?\*)$/;
const PROTECTS_DATA = /^(?:aws:securetransport|s3:tlsversion|s3:x-amz-server-side-encryption)/;
/** Anybody can get a token from these, so only the token's subject says whose it is. */
const SHARED_ISSUER = /oidc-provider\/(?:token\.actions\.githubusercontent\.com|gitlab\.com|app\.terraform\.io)$/;
const NAMES_TOKEN_OWNER = /:(?:sub|repository\w*|job_workflow_ref|namespace_\w+|project_\w+)$/;

function namesIn(statement: Json, key: string): Names {
  const inverse = field(statement, `Not${key}`);
  const values = textsOf(inverse ?? field(statement, key)).map((value) =>
    key === 'Principal' ? value.replace(/^arn:[\w-]+:iam::(\d+|\*):root$/, '$1') : value === '*:*' ? '*' : value,
  );
  return { values: values.sort(), isInverse: inverse !== undefined };
}

function statementsIn(value: Json | undefined): Statement[] {
  const document = embeddedJson(value) ?? value;
  if (typeof document !== 'object' || document === null) return [];
  const statements = isPolicy(document) ? [document.Statement ?? []].flat() : undefined;
  return (
    statements?.map((statement) => ({
      allows: field(statement, 'Effect') !== 'Deny',
      principals: namesIn(statement, 'Principal'),
      actions: namesIn(statement, 'Action'),
      resources: namesIn(statement, 'Resource'),
      clauses: readClauses(field(statement, 'Condition')),
    })) ?? Object.values(document).flatMap(statementsIn)
  );
}

const matchesAny = (patterns: string[], name: string): boolean =>
  patterns.some((pattern) => matchesPattern(pattern.toLowerCase(), name.toLowerCase()));

function includesNames(outer: Names, inner: Names): boolean {
  if (inner.isInverse)
    return outer.isInverse ? outer.values.every((name) => matchesAny(inner.values, name)) : outer.values.includes('*');
  if (!outer.isInverse) return inner.values.every((name) => matchesAny(outer.values, name));
  return inner.values.every(
    (name) => !matchesAny(outer.values, name) && !outer.values.some((left) => matchesAny([name], left)),
  );
}

const oneByOne = (names: Names): Names[] =>
  names.isInverse || names.values.length === 0
    ? [names]
    : names.values.map((value) => ({ values: [value], isInverse: false }));

/** What `statements` say and `others` do not, for one principal, action and resource at a time. */
function beyond(statements: Statement[], others: Statement[]): Statement[] {
  return statements.flatMap((statement) => {
    const alike = others.filter(
      ({ allows, clauses }) => allows === statement.allows && includesCondition(clauses, statement.clauses),
    );
    return oneByOne(statement.principals).flatMap((principals) => {
      const forPrincipal = alike.filter((other) => includesNames(other.principals, principals));
      return oneByOne(statement.actions).flatMap((actions) => {
        const forAction = forPrincipal.filter((other) => includesNames(other.actions, actions));
        return oneByOne(statement.resources)
          .filter((resources) => !forAction.some((other) => includesNames(other.resources, resources)))
          .map((resources) => ({ ...statement, principals, actions, resources }));
      });
    });
  });
}

const describeNames = ({ values, isInverse }: Names, unnamed: string): string =>
  `${isInverse ? 'all but ' : ''}${values.join(', ') || unnamed}`;

const describeCall = ({ actions, resources }: Statement): string =>
  `${describeNames(actions, 'nothing')} on ${describeNames(resources, 'it')}`;

function admitsAnyone({ principals: { values, isInverse }, clauses }: Statement): boolean {
  if (values.some((value) => SHARED_ISSUER.test(value)))
    return !clauses.some(
      (clause) => NAMES_TOKEN_OWNER.test(clause.key) && !clause.values.some((value) => /^(?:repo:)?\*/.test(value)),
    );
  return (isInverse || values.includes('*')) && !clauses.some(restrictsCaller);
}

function grantsEverything({ principals, actions, resources }: Statement): boolean {
  if (principals.values.length) return false;
  if (!resources.isInverse && !resources.values.some((resource) => ANY_IAM_RESOURCE.test(resource))) return false;
  return actions.isInverse || GIVES_ITSELF_MORE.some((action) => matchesAny(actions.values, action));
}

function allowed(statement: Statement, { type, name }: Part): Effect[] {
  const call = describeCall(statement);
  // An endpoint's policy only narrows what the VPC's own callers may do.
  const isOpen = admitsAnyone(statement) && !type.startsWith('aws_vpc_endpoint');
  const whom = describeNames(statement.principals, '');
  const grant: Effect = {
    kind: 'grants',
    what: whom ? `${call} to ${isOpen ? 'anyone' : whom}` : call,
    ...(grantsEverything(statement) && { everything: true }),
  };
  return isOpen ? [{ kind: 'exposure', what: `${name} lets anyone call ${call}` }, grant] : [grant];
}

function noLongerDenied(statement: Statement, { name }: Part): Effect[] {
  const what = `${name} no longer denies ${describeCall(statement)}`;
  const protects = statement.clauses.some(({ key }) => PROTECTS_DATA.test(key));
  return [
    { kind: 'exposure', what, notPublic: true },
    ...(protects ? [{ kind: 'weakens', what: `${name} no longer requires encryption` } as const] : []),
  ];
}

export function judgePolicies(part: Part): Effect[] {
  // A policy that is only stored, in a secret or on Azure, grants nothing.
  if (part.type.startsWith('microsoft.') || isSecretName(part.name)) return [];
  const now = statementsIn(part.to.value);
  const before = statementsIn(part.from.value);
  if (before.length === 0 && now.length === 0) return [];
  const { gone, added } = unpaired(before, now, (statement) => JSON.stringify(statement));
  const allows = added.filter((statement) => statement.allows);
  const denies = gone.filter((statement) => !statement.allows);
  return [
    ...beyond(allows, gone).flatMap((statement) => allowed(statement, part)),
    ...beyond(denies, now).flatMap((statement) => noLongerDenied(statement, part)),
  ];
}
