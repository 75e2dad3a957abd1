import { unique } from '../../../../domain/lists.js';
import type { ResourceEvents } from './event-table.js';
import type { ResourceMatch } from './resource-match.js';
import { ruleEvents } from './rule-calls.js';

const tagging = (...nouns: string[]): string[] => nouns.flatMap((noun) => [`Tag${noun}`, `Untag${noun}`]);

/** The events that write tags, for the services that have others than `TagResource` and `UntagResource`. */
const TAG_EVENTS: Record<string, string[]> = {
  autoscaling: ['CreateOrUpdateTags', 'DeleteTags'],
  ec2: ['CreateTags', 'DeleteTags'],
  elasticfilesystem: ['CreateTags', 'DeleteTags', ...tagging('Resource')],
  elasticloadbalancing: ['AddTags', 'RemoveTags'],
  iam: tagging('Role', 'User', 'Policy', 'InstanceProfile'),
  logs: tagging('Resource', 'LogGroup'),
  rds: ['AddTagsToResource', 'RemoveTagsFromResource'],
  route53: ['ChangeTagsForResource'],
  s3: ['PutBucketTagging', 'DeleteBucketTagging', ...tagging('Resource')],
  sqs: tagging('Queue'),
  ssm: ['AddTagsToResource', 'RemoveTagsFromResource'],
};

/** Lambda's events end in the date of the call's API version, and some in "v2" after that. */
const LAMBDA_VERSIONS: Record<string, string> = {
  CreateFunction: '20150331',
  DeleteFunction: '20150331',
  UpdateFunctionCode: '20150331v2',
  UpdateFunctionConfiguration: '20150331v2',
  PutFunctionConcurrency: '20171031',
  DeleteFunctionConcurrency: '20171031',
  TagResource: '20170331v2',
  UntagResource: '20170331v2',
};

export const isTagMap = (path: string): boolean => /^tags(?:_all)?$/.test(path);

export const isRuleList = (type: string, path: string): boolean =>
  type.endsWith('security_group') && ['ingress', 'egress'].includes(path);

function writersOf(type: string, events: ResourceEvents, path: string): string[] {
  const { service, modifiedBy = [], obscuredBy = [] } = events;
  const members = events.members?.[path];
  const setting = events.settings?.[path];
  // A rule that is changed by its id shows its direction only in the call that added it.
  if (isRuleList(type, path)) return [...ruleEvents('Ingress'), ...ruleEvents('Egress')];
  if (setting) return [setting.put, setting.remove ?? []].flat();
  if (path === events.grants) return ['PutBucketAcl'];
  if (members) return [...members.add, ...members.remove];
  if (isTagMap(path)) return TAG_EVENTS[service] ?? tagging('Resource');
  const permissions =
    path === 'policy' && ['sqs', 'sns'].includes(service) ? ['AddPermission', 'RemovePermission'] : [];
  return [...modifiedBy, ...obscuredBy, ...permissions, ...Object.keys(events.implied?.[path] ?? {})];
}

function operationsFor({ type, attributes }: ResourceMatch['finding'], events: ResourceEvents): string[] {
  if (events.renamedFrom) return events.renamedFrom;
  const { deletedBy, createdBy = [] } = events;
  const creations = deletedBy
    .filter((name) => name.startsWith('Delete'))
    .map((name) => name.replace('Delete', 'Create'));
  return [...attributes.flatMap(({ path }) => writersOf(type, events, path)), ...deletedBy, ...createdBy, ...creations];
}

/**
 * The names, as CloudTrail has them, of all events that can confirm or contradict a finding. A log that holds every
 * event of these names explains the finding as well as the whole log does. Undefined for a type that is not in the table.
 */
export function eventNamesFor({ finding, events }: ResourceMatch): string[] | undefined {
  if (!events) return undefined;
  const version = (name: string): string => (events.service === 'lambda' ? (LAMBDA_VERSIONS[name] ?? '') : '');
  return unique(operationsFor(finding, events)).map((name) => `${name}${version(name)}`);
}
