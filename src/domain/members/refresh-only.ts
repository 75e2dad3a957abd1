import type { CloudRules } from '../cloud-rules.js';
import { textOf, type Tracked } from '../estate/tracked.js';
import type { Finding } from '../findings/finding.js';
import { field, keysOf, leavesOf, type Json } from '../json.js';
import { groupBy } from '../lists.js';
import { isEmpty, meaningText } from '../plan/meaning.js';
import { risksOf } from '../risk/risk.js';
import type { Redactor } from '../secrets/redactor.js';
import { filledText, judgeEffects, type Candidate } from './candidate.js';
import { isIgnored } from './inline.js';
import type { MemberRules, ParentCollection } from './member.js';

/** An attribute whose live value differs from the state. The values are not redacted. */
export interface Refreshed {
  resource: Tracked;
  attribute: string;
  state: Json;
  live: Json;
}

/** Attributes that a cloud service maintains itself. Nobody can set them, and they change with ordinary use. */
const BOOKKEEPING =
  /^(?:etag|version_id|lock_token|revision|resource_version|attachment_count|password_reset_required|tags_all|timeouts)$|(?:^|_)(?:last_modified|status_message)(?:_|$)/;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d/;
const NAMES = ['id', 'arn', 'name'];

function isBookkeeping({ resource, attribute, state, live }: Refreshed): boolean {
  const isTime = typeof live === 'string' && TIME.test(live) && !resource.arguments?.includes(attribute);
  return (
    BOOKKEEPING.test(attribute) ||
    isTime ||
    (filledText(state) === filledText(live) && (isEmpty(state) || typeof state === 'object'))
  );
}

const textsIn = (value: Json | undefined): string[] =>
  leavesOf(value).flatMap((leaf) =>
    typeof leaf.value === 'string' && leaf.value ? [meaningText(leaf.value).toLowerCase()] : [],
  );

/**
 * Finds attributes that only mirror another resource in the state. For example, an IP address mirrors the association
 * that uses it.
 */
class Mirrors {
  private mentions: Map<string, { resource: Tracked }[]> | undefined;

  constructor(private readonly state: Tracked[]) {}

  has({ resource, attribute, state, live }: Refreshed): boolean {
    const related = NAMES.flatMap((name) => this.mentioning(textOf(resource.values, name))).filter(
      (other) => other !== resource,
    );
    if (related.some(({ type }) => type === `${resource.type}_${attribute}`)) return true;
    // A resource that merely uses this one, as an instance uses a security group, does not explain an attribute that
    // the code sets.
    if (resource.arguments?.includes(attribute) ?? true) return false;
    const known = new Set(textsIn(state));
    const added = textsIn(live).filter((text) => !known.has(text));
    const explained = new Set(related.flatMap(({ values }) => textsIn(values)));
    return added.length > 0 && added.every((text) => explained.has(text));
  }

  private mentioning(name: string): Tracked[] {
    this.mentions ??= groupBy(
      this.state.flatMap((resource) => [...new Set(textsIn(resource.values))].map((text) => ({ text, resource }))),
      ({ text }) => text,
    );
    return textsIn(name)
      .flatMap((text) => this.mentions?.get(text) ?? [])
      .map((mention) => mention.resource);
  }
}

/**
 * The attributes that a refresh found changed and that are worth a look. It leaves out members, which are judged
 * individually, and attributes that differ straight after any apply.
 */
export function refreshedAttributes(state: Tracked[], rules: MemberRules): Refreshed[] {
  const mirrors = new Mirrors(state);
  return state
    .filter(({ values, stored }) => values !== stored)
    .flatMap((resource) => {
      const differing = keysOf(resource.stored, resource.values)
        .map((attribute) => ({
          resource,
          attribute,
          state: field(resource.stored, attribute) ?? null,
          live: field(resource.values, attribute) ?? null,
        }))
        .filter(({ state: before, live }) => before !== live && meaningText(before) !== meaningText(live));
      const collections = differing.length ? rules.collectionsIn(resource.type, resource.values) : [];
      return differing.filter(({ attribute }) => !collections.some((collection) => collection.attribute === attribute));
    })
    .filter((refreshed) => !isBookkeeping(refreshed) && !mirrors.has(refreshed));
}

/** A key that stays the same when a resource is moved, and changes when the resource is replaced. */
export function objectKey({ type, address, values }: Tracked): string {
  return `${type} ${textOf(values, 'arn') || textOf(values, 'id') || address}`;
}

export function attributeKey(resource: Tracked, attribute: string): string {
  return `${objectKey(resource)} ${attribute}`;
}

/**
 * Treats an attribute as a collection with a single member, so that it is judged, remembered and cleared like any
 * member.
 */
export function attributeCandidate(parent: Tracked, attribute: string, earlier: Json | undefined): Candidate {
  const member = {
    key: attributeKey(parent, attribute),
    label: '',
    value: field(parent.values, attribute) ?? null,
    isAttribute: true as const,
  };
  const isSet = parent.arguments?.includes(attribute) ?? false;
  return {
    collection: { key: objectKey(parent), parent, attribute, members: [member], isSingle: true },
    member,
    earlier,
    isNew: earlier !== undefined,
    isUnsure: isSet,
  };
}

/**
 * Whether the change affects permissions. On a role or a policy, an attribute that the code never names may be written
 * only by the provider, so the resource's type is not counted then.
 */
function changesAccess(
  { parent, attribute: path }: ParentCollection,
  state: Json,
  live: Json,
  rules: CloudRules,
): boolean {
  const isNamed = isIgnored(parent, path) || (parent.arguments?.includes(path) ?? false);
  const finding: Finding = {
    address: parent.address,
    type: isNamed ? parent.type : '',
    action: 'update',
    cause: 'live-edit',
    destructive: false,
    attributes: [{ path, cause: 'live-edit', state, live, code: state, elements: [] }],
    follows: [],
    identity: {},
    caller: null,
    untracked: [],
  };
  return risksOf(finding, rules).some(({ kind }) => kind === 'identity');
}

/** Whether an attribute's live value, compared with its earlier value, opens something or changes who may do what. */
export function isRisky(candidate: Candidate, redactor: Redactor, rules: CloudRules): boolean {
  const { collection, member, earlier } = candidate;
  if (meaningText(earlier ?? null) === meaningText(member.value)) return false;
  const { exposure, grants } = judgeEffects(candidate, redactor, rules);
  return (
    Boolean(exposure ?? grants) || (earlier !== undefined && changesAccess(collection, earlier, member.value, rules))
  );
}

/**
 * The arguments that the code sets and also lists in `ignore_changes`. An apply copies a live edit of such an argument
 * into the state, after which no refresh shows the edit.
 */
export function ignoredAttributes(resource: Tracked, rules: MemberRules): string[] {
  if (!resource.ignored?.length) return [];
  const ignored = (resource.arguments ?? []).filter((attribute) => isIgnored(resource, attribute));
  const collections = ignored.length ? rules.collectionsIn(resource.type, resource.values) : [];
  return ignored.filter((name) => !collections.some(({ attribute }) => attribute === name));
}
