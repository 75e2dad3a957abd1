import { groupBy, unique } from '../../../../domain/lists.js';
import { readTypeRights } from '../../../../infra/files/type-rights.js';
import type { Variables } from '../../../../infra/process/environment.js';
import type { Environment } from '../../../../ports/environment.js';
import type { CloudPolicy, PolicyDocument, PolicyWriter, RootNeeds } from '../../../../ports/policy.js';
import type { SignInSettings } from '../../../../ports/root.js';
import { partitionOf } from '../audit/resource-match.js';
import { awsIdentity, awsScope, awsSettings } from '../settings.js';
import {
  allow,
  encryptionStatements,
  inventoryStatements,
  readerStatements,
  readsData,
  refreshStatements,
  selfCheckStatements,
  stateStatements,
  trailStatements,
  type Place,
  type Statement,
} from './statements.js';
import { renderPolicies } from './terraform.js';

/** IAM's limit for a managed policy, in characters other than white space. */
const LARGEST_POLICY = 6144;
const ACTIONS_IN_A_STATEMENT = 80;
const LONGEST_ROLE_NAME = 64;
const ASSUMED_ROLE = /^(?:(?:assume_role\.(?:\d+\.)?)?role_arn|iam_role)$/;

function placeOf(roleArn: string): Place {
  const [, partition = '', , , account = ''] = roleArn.split(':');
  return { partition, account };
}

/** Merges the statements that differ only in their resources, and gives each of the others a name of its own. */
function tidied(statements: Statement[]): Statement[] {
  const alike = groupBy(statements, ({ Sid, Action, Condition }) => JSON.stringify([Sid, Action, Condition]));
  const merged = [...alike.values()].flatMap((same) =>
    same.slice(0, 1).map((first) => ({ ...first, Resource: unique(same.flatMap(({ Resource }) => Resource)) })),
  );
  const short = merged.flatMap((statement) =>
    Array.from({ length: Math.ceil(statement.Action.length / ACTIONS_IN_A_STATEMENT) }, (_, part) => ({
      ...statement,
      Action: statement.Action.slice(part * ACTIONS_IN_A_STATEMENT, (part + 1) * ACTIONS_IN_A_STATEMENT),
    })),
  );
  return [...groupBy(short, ({ Sid }) => Sid).values()].flatMap((named) =>
    named.map((statement, index) => ({ ...statement, Sid: statement.Sid + (index ? String(index + 1) : '') })),
  );
}

/** As few policies as IAM's limit allows. */
function policiesOf(name: string, holder: string, statements: Statement[]): PolicyDocument[] {
  const documentOf = (Statement: Statement[]): { Version: string; Statement: Statement[] } => ({
    Version: '2012-10-17',
    Statement,
  });
  const parts: Statement[][] = [];
  for (const statement of tidied(statements)) {
    const last = parts.at(-1);
    if (last && JSON.stringify(documentOf([...last, statement])).length <= LARGEST_POLICY) last.push(statement);
    else parts.push([statement]);
  }
  return parts.map((part, index) => ({
    name: index ? `${name}-${index + 1}` : name,
    holder,
    document: documentOf(part),
  }));
}

/** The statements of each role that a check signs in as. */
class Roles {
  readonly gaps: string[] = [];
  readonly statements = new Map<string, Statement[]>();

  constructor(private readonly planRole: string) {
    this.grant(planRole, []);
  }

  grant(role: string, statements: Statement[]): void {
    this.statements.set(role, [
      ...(this.statements.get(role) ?? selfCheckStatements(role, placeOf(role))),
      ...statements,
    ]);
  }

  /** Allows each role in a block's chain to assume the next, and returns the last. */
  signIn({ settings, where }: SignInSettings): string {
    const names = [...settings.keys()];
    if (names.some((name) => name.startsWith('assume_role_with_web_identity')))
      this.gaps.push(
        `${where} signs in with a token of its own. Give its role the rights that the plan's role has here.`,
      );
    const isComputed = names.includes('assume_role');
    const chain = names.filter((name) => ASSUMED_ROLE.test(name)).map((name) => settings.get(name));
    const actions = [
      'sts:AssumeRole',
      ...(names.some((name) => /^assume_role\.(?:\d+\.)?tags\b/.test(name)) ? ['sts:TagSession'] : []),
      ...(names.some((name) => name.endsWith('.source_identity')) ? ['sts:SetSourceIdentity'] : []),
    ];
    let current = this.planRole;
    for (const given of isComputed ? [undefined] : chain.filter((arn) => arn !== '')) {
      const isKnown = given !== undefined && /^arn:[\w-]+:iam::\d{12}:role\//.test(given);
      if (!isKnown)
        this.gaps.push(
          `The role that ${where} assumes is not known from the code. Replace ACCOUNT and ASSUMED_ROLE in the policy.`,
        );
      const next = isKnown ? given : `arn:${placeOf(current).partition}:iam::ACCOUNT:role/ASSUMED_ROLE`;
      this.grant(current, allow('AssumeRoles', actions, [next]));
      this.grant(next, []);
      current = next;
    }
    return current;
  }
}

/** An environment without a role yet gets one that is named after it, in the partition of its regions. */
function planRoleOf(environment: Environment, needs: RootNeeds, variables: Variables): string {
  const named = awsIdentity.read(environment.identity).aws?.roleArn;
  const inCode = [...needs.providers, ...needs.states].flatMap(({ settings }) => settings.get('region') ?? []);
  const [region] = [
    ...awsSettings.read(environment).aws.regions,
    ...inCode,
    variables.AWS_REGION ?? variables.AWS_DEFAULT_REGION,
  ];
  return (
    named ?? `arn:${partitionOf(region)}:iam::*:role/${`driftwarden-${environment.name}`.slice(0, LONGEST_ROLE_NAME)}`
  );
}

async function write(needs: RootNeeds, environment: Environment, variables: Variables): Promise<CloudPolicy> {
  const { version, types } = await readTypeRights('aws');
  const planRole = planRoleOf(environment, needs, variables);
  const roles = new Roles(planRole);
  const actionsOf = (used: string[]): string[] => used.flatMap((type) => types.get(type) ?? []);

  const usesByRole = groupBy(needs.providers, (provider) => roles.signIn(provider));
  for (const [role, uses] of usesByRole)
    roles.grant(role, refreshStatements(actionsOf(uses.flatMap((use) => use.types))));
  for (const state of needs.states) {
    const role = roles.signIn(state);
    roles.grant(role, stateStatements(state, placeOf(role), roles.gaps));
  }
  for (const provider of needs.keyProviders) {
    const role = roles.signIn(provider);
    roles.grant(role, encryptionStatements(provider, placeOf(role), roles.gaps));
  }

  const used = unique(needs.providers.flatMap((provider) => provider.types));
  const { roleArn: readerRole, profile, trail } = awsSettings.read(environment).aws;
  if (readerRole && !profile) roles.grant(planRole, allow('AssumeRoles', ['sts:AssumeRole'], [readerRole]));
  roles.grant(readerRole ?? planRole, await readerStatements(actionsOf(used)));
  if (trail) {
    const reader = readerRole ?? planRole;
    const accounts = [reader, ...usesByRole.keys()].map((role) => placeOf(role).account);
    if (trail.roleArn && !profile) roles.grant(planRole, allow('AssumeRoles', ['sts:AssumeRole'], [trail.roleArn]));
    // A role that only reads the trail never plans, so its rights are not examined.
    if (trail.roleArn && !roles.statements.has(trail.roleArn)) roles.statements.set(trail.roleArn, []);
    roles.grant(trail.roleArn ?? reader, trailStatements(trail.url, placeOf(reader).partition, accounts));
  }
  if (awsScope.read(environment.scope).regions.length) roles.grant(readerRole ?? planRole, await inventoryStatements());

  const holdingData = used.filter((type) => actionsOf([type]).some(readsData));
  const notes = [
    `The AWS rights are those that version ${version} of the provider needs.`,
    holdingData.length &&
      `RefreshWhatHoldsData reads contents or secrets anywhere in the account, for ${holdingData.join(', ')}. Narrow its Resource to yours, and add kms:Decrypt on the keys that encrypt them.`,
    needs.states.some(({ settings }) => !settings.has('kms_key_id')) &&
      "If a state's bucket encrypts with a KMS key of yours by default, the code does not show that. Add kms:Decrypt on it, and kms:GenerateDataKey for a lock file.",
    trail &&
      "If the trail's files are encrypted with a KMS key, add kms:Decrypt on it. If its bucket is in another account than the role that reads it, the bucket's policy and the key's must allow that role too.",
    awsSettings.read(environment).aws.eventQueue?.length &&
      'The worker reads aws.eventQueue with its own identity, and with none of these roles. Give it policies/aws/event-queue.json.',
    roles.statements.size > 1 &&
      `Each other role must trust the role that assumes it. If your pipeline applies with one of them, it can write and is refused: have the code assume a role of its own for driftwarden, through a variable.`,
    profile &&
      !readerRole &&
      `driftwarden reads the audit log, members and prices with the profile ${profile}. Give that profile those statements.`,
  ].filter((note) => typeof note === 'string');

  const name = `driftwarden-${environment.name}`;
  const documents = [...roles.statements].flatMap(([arn, statements]) =>
    policiesOf(arn === planRole ? name : `${name}-${arn.replace(/.*\//, '')}`, arn, statements),
  );
  return {
    documents,
    terraform: renderPolicies(planRole, documents),
    unknownTypes: used.filter((type) => !types.has(type)),
    gaps: unique(roles.gaps),
    notes,
  };
}

export const AWS_POLICY: PolicyWriter = { users: ['aws', 's3', 'aws_kms'], write };
