import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import { leavesOf, type Json } from '../../../../domain/json.js';
import type { CloudTrailEvent } from './cloudtrail-event.js';
import { RESOURCE_EVENTS, type ResourceEvents } from './event-table.js';
import { plainName, textsAt, type Call } from './request.js';
import { answeredRules } from './rule-calls.js';

const GLOBAL_SERVICES = new Set(['iam', 'route53', 'cloudfront', 'organizations']);
const GLOBAL_REGIONS: Record<string, string> = {
  aws: 'us-east-1',
  'aws-us-gov': 'us-gov-west-1',
  'aws-cn': 'cn-north-1',
};
const EC2_ID = /^[a-z]+(?:-[a-z]+)?-[0-9a-f]{8,17}$/;
const TAG_TARGET = /^(?:resource(?:s|id|ids|arn|arns|arnlist|name)?|resourcesset\.items\.resourceid|arn)$/;

export function isGlobalService(service: string): boolean {
  return GLOBAL_SERVICES.has(service);
}

export function partitionOf(region = ''): string {
  return region.startsWith('us-gov-') ? 'aws-us-gov' : region.startsWith('cn-') ? 'aws-cn' : 'aws';
}

/** The region in which global services log. It follows the ARN's partition, or else the environment's regions. */
export function globalRegion([usual = '']: string[], partition?: string): string {
  return GLOBAL_REGIONS[partition ?? partitionOf(usual)] ?? 'us-east-1';
}

const nounOf = (key: string): string => plainName(key).replace(/(?:name|arn|id|identifier)$/, '');

const hasPart = (text: string, part: string): boolean => text.split(/[/:,]/).includes(part);

/** Two names match if one is an ARN that ends in the other, or a list that contains the other. */
const isSameName = (own: string, sent: string): boolean =>
  own === sent || hasPart(own, sent) || hasPart(sent, own) || own.split(',').includes(sent);

/**
 * The parts of an event that name what it writes. A request may give a group by name and a rule by value, and then only
 * the response has their ids.
 */
export function namingParts({ request, record }: CloudTrailEvent): Json {
  return [request, { answeredRules: answeredRules(record.responseElements) }];
}

/** Recognises the CloudTrail events that concern one resource. */
export class ResourceMatch {
  readonly events: ResourceEvents | undefined;
  readonly service: string;
  readonly account: string | undefined;
  private readonly partition: string | undefined;
  private readonly ownRegion: string | undefined;

  constructor(readonly finding: Pick<ComparedFinding, 'type' | 'identity' | 'attributes'>) {
    const { arn = '', id = '', region, owner_id } = finding.identity;
    const [, partition, service, arnRegion, account] = arn.split(':').map((part) => part || undefined);
    this.events = Object.hasOwn(RESOURCE_EVENTS, finding.type) ? RESOURCE_EVENTS[finding.type] : undefined;
    this.service = this.events?.service ?? service ?? (EC2_ID.test(id) ? 'ec2' : '');
    this.partition = partition;
    this.ownRegion = region ?? arnRegion;
    this.account = account ?? owner_id;
  }

  /** The values by which an event may mention it. */
  get names(): string[] {
    const attributes = this.events?.namedBy.flatMap((way) => Object.values(way)) ?? [];
    return [...new Set(['id', 'arn', 'name', ...attributes].flatMap((key) => this.finding.identity[key] ?? []))];
  }

  /** The regions in which the resource's events are logged. `usual` applies if the resource names no region. */
  regions(usual: string[]): string[] {
    if (!GLOBAL_SERVICES.has(this.service)) return this.ownRegion ? [this.ownRegion] : usual;
    return [globalRegion(usual, this.partition)];
  }

  /** Whether an event is of the resource's service, region and account. A name such as "app" is reused across them. */
  isNear({ service, region, account }: CloudTrailEvent): boolean {
    const sameRegion = !region || !this.ownRegion || GLOBAL_SERVICES.has(service) || region === this.ownRegion;
    return service === this.service && sameRegion && (!account || !this.account || account === this.account);
  }

  /** The call, if this resource is its target and not merely mentioned in it. */
  callIn(event: CloudTrailEvent): Call | undefined {
    const { operation, request } = event;
    if (/Tag|Untag/.test(operation) && this.isTagged(request)) return { operation, request };
    if (!(this.events ? this.isNamed(event, this.events) : this.isNamedByConvention(request))) return undefined;
    const call = { operation, request, response: event.record.responseElements };
    return this.events?.narrow ? this.events.narrow(call, this.finding.identity) : call;
  }

  isDeletion(call: Call): boolean {
    const { operation } = call;
    if (this.events) return this.events.deletedBy.includes(operation) || (this.events.isEmptiedBy?.(call) ?? false);
    return operation.startsWith('Delete') && this.isOwnNoun(operation.slice('Delete'.length));
  }

  isCreation({ operation }: Call): boolean {
    if (this.events?.createdBy?.includes(operation)) return true;
    return (
      operation.startsWith('Create') &&
      this.isDeletion({ operation: operation.replace('Create', 'Delete'), request: null })
    );
  }

  isModification(call: Call): boolean {
    const modifies = this.events
      ? this.events.modifiedBy?.includes(call.operation)
      : /^(?:Modify|Update|Put|Set)/.test(call.operation);
    return modifies === true || this.isCreation(call);
  }

  private isOwnNoun(noun: string): boolean {
    return noun !== '' && plainName(this.finding.type).endsWith(plainName(noun));
  }

  private isTagged(request: Json): boolean {
    const { id, arn } = this.finding.identity;
    return leavesOf(request).some(
      ({ keys, value }) => TAG_TARGET.test(plainName(keys.join('.'))) && (value === id || value === arn),
    );
  }

  private isNamed(event: CloudTrailEvent, { namedBy }: ResourceEvents): boolean {
    const { identity } = this.finding;
    const request = namingParts(event);
    const { resources } = event;
    // IAM ignores the case of names.
    const spell = (name: string): string => (this.service === 'iam' ? name.toLowerCase() : name);
    const given = namedBy.filter((way) => Object.keys(way).some((path) => textsAt(request, path).length));
    // CloudTrail's own list of resources is used only if the request has none of the usual parameters.
    if (given.length === 0) return [identity.id, identity.arn].some((name) => name && resources.includes(name));
    return given.some((way) =>
      Object.entries(way).every(([path, key]) =>
        textsAt(request, path)
          .map(spell)
          .includes(spell(identity[key] ?? '\0')),
      ),
    );
  }

  /**
   * For a type that is not in the table: a top-level parameter such as `serviceName`, for a type that ends in
   * "service". Names repeat under other parents, so no parameter such as `cluster` may say otherwise.
   */
  private isNamedByConvention(request: Json): boolean {
    const { identity, attributes } = this.finding;
    const unchanged = Object.entries(identity).filter(([key]) => !attributes.some(({ path }) => path === key));
    const given = leavesOf(request).flatMap(({ keys, value }) =>
      keys.length === 1 && typeof value === 'string' ? [{ noun: nounOf(keys.join()), value }] : [],
    );
    const disagrees = ({ noun, value }: (typeof given)[number]): boolean => {
      const own = unchanged.filter(([key]) => noun !== '' && nounOf(key) === noun);
      return own.length > 0 && !own.some(([, text]) => isSameName(text, value));
    };
    return (
      given.some(({ noun, value }) => this.names.includes(value) && (noun === '' || this.isOwnNoun(noun))) &&
      !given.some(disagrees)
    );
  }
}
