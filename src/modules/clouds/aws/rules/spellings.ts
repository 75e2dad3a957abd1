import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { field, isObject, type Json } from '../../../../domain/json.js';
import { byText } from '../../../../domain/lists.js';
import { exactText, isEmpty } from '../../../../domain/plan/meaning.js';
import {
  absentIf,
  addressInFull,
  NO_ORDER,
  ofText,
  protocolSpelling,
  SAME_ADDRESS,
  SAME_POLICY,
  unordered,
  without,
  type Normalise,
  type SpellingRule,
} from '../../../../domain/plan/spelling-rules.js';
import { addressSpellings } from '../../common/rules/addresses.js';

/** The sort is stable: if two variables have the same name, the later one wins, so their order must stay. */
const byName: Normalise = (value) =>
  Array.isArray(value) ? [...value].sort(byText((item) => exactText(field(item, 'name')))) : value;

/** In the awsvpc network mode, the host's port can only be the container's. */
function withoutImpliedHostPort(mapping: Json, resource: Json): Json {
  const isImplied = isObject(mapping) && mapping.hostPort === mapping.containerPort;
  return isImplied && field(resource, 'network_mode') === 'awsvpc' ? without(mapping, 'hostPort') : mapping;
}

/** Matches a place inside a policy's statement, under any attribute with `policy` in its name. */
const inStatement = (place: string): RegExp => new RegExp(`^[\\w.]*policy\\w*\\.Statement${place}$`);

const POLICY_SPELLING = 'the policy means the same: IAM reads both spellings alike';
const CONTAINER_ORDER = 'ECS gives the order of containers and their variables no meaning';

const inContainers = (reason: string, place: string, normalise: Normalise): SpellingRule => ({
  reason,
  types: /^aws_ecs_task_definition$/,
  place: new RegExp(`^container_definitions${place}$`),
  normalise,
});

const containerDefault = (place: string, isDefault: (value: Json) => boolean): SpellingRule =>
  inContainers("a container's default is written out on one side only", `\\.(?:${place})`, absentIf(isDefault));

const SPELLINGS: SpellingRule[] = [
  ...addressSpellings(/^aws_/),
  protocolSpelling(/^aws_\w*(?:security_group|network_acl)/, /^(?:(?:ingress|egress)\.)?(?:ip_)?protocol$/),
  {
    reason: NO_ORDER,
    types: /^aws_(?:default_)?(?:security_group|network_acl)$/,
    place: /^(?:ingress|egress)$/,
    normalise: unordered,
  },

  {
    reason: POLICY_SPELLING,
    types: /^aws_/,
    place: inStatement('\\.(?:Not)?Principal\\.AWS'),
    normalise: ofText((text) => /^arn:aws[\w-]*:iam::(\d{12}):root$/.exec(text)?.[1] ?? text),
  },
  {
    reason: POLICY_SPELLING,
    types: /^aws_/,
    place: inStatement('\\.(?:Not)?Action'),
    normalise: ofText((text) => text.toLowerCase()),
  },
  { reason: POLICY_SPELLING, types: /^aws_/, place: inStatement('\\.Sid'), normalise: absentIf((sid) => sid === '') },
  {
    reason: POLICY_SPELLING,
    types: /^aws_/,
    place: inStatement('\\.Condition\\..+'),
    normalise: (value) => (typeof value === 'boolean' || typeof value === 'number' ? String(value) : value),
  },
  {
    reason: SAME_ADDRESS,
    types: /^aws_/,
    place: inStatement('\\.Condition\\.(?:Not)?IpAddress(?:IfExists)?\\..+'),
    normalise: ofText(addressInFull),
  },
  { reason: SAME_POLICY, types: /^aws_/, place: inStatement('(?:\\..+)?'), normalise: unordered },

  containerDefault('\\w+', () => false),
  containerDefault('cpu|portMappings\\.hostPort', (value) => value === 0),
  containerDefault('essential', (value) => value === true),
  containerDefault(
    'privileged|readonlyRootFilesystem|interactive|pseudoTerminal|disableNetworking|(?:mountPoints|volumesFrom)\\.readOnly',
    (value) => value === false,
  ),
  containerDefault('portMappings\\.protocol', (value) => value === 'tcp'),
  containerDefault('versionConsistency', (value) => value === 'enabled'),
  containerDefault('healthCheck\\.interval', (value) => value === 30),
  containerDefault('healthCheck\\.retries', (value) => value === 3),
  containerDefault('healthCheck\\.timeout', (value) => value === 5),
  containerDefault(
    'environment(?:Files)?|secrets|mountPoints|volumesFrom|portMappings|systemControls|ulimits|dependsOn|links|dnsServers|dnsSearchDomains|extraHosts|dockerLabels|dockerSecurityOptions|resourceRequirements|credentialSpecs|logConfiguration\\.secretOptions|linuxParameters\\.capabilities\\.(?:add|drop)',
    (value) => typeof value === 'object' && isEmpty(value),
  ),
  inContainers("a container's default is written out on one side only", '\\.portMappings', withoutImpliedHostPort),
  inContainers(CONTAINER_ORDER, '(?:\\.(?:environment|secrets))?', byName),
];

export const AWS_SPELLINGS: ProviderRules = {
  spellings: SPELLINGS,
  // A policy needs no row here, since it is known by its shape.
  documents: [[/^aws_ecs_task_definition$/, /^container_definitions$/]],
  derivedDataSources: [/^aws_(?:iam_policy_document|arn|default_tags)$/],
  constantDataSources: [/^aws_(?:caller_identity|partition|region|service_principal)$/],
};
