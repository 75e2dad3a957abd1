import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import {
  isLeaving,
  mayBeLiveChange,
  type AttributeChange,
  type ComparedFinding,
  type ElementChange,
} from '../../../../domain/findings/finding.js';
import { field, isObject, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { identityOf } from '../../../../domain/plan/align.js';
import { differences } from '../../../../domain/plan/differences.js';
import { documentIn, exactText, isEmpty, UNKNOWN } from '../../../../domain/plan/meaning.js';
import { judgeGrants } from './bucket-grants.js';
import { holdsBlock, judgeSetting } from './bucket-settings.js';
import { isRuleList, isTagMap } from './event-names.js';
import { enclosingMember, memberClaims } from './member-claims.js';
import { objectsIn, pairsIn, parameter, partsAt, valuesFor, type Call, type CallClaim } from './request.js';
import type { ResourceMatch } from './resource-match.js';
import { ruleClaims } from './rule-claims.js';
import { isWithheld, sameValue, textOf, texts, verdict } from './sent-values.js';

const SETS_TAGS = /^(?:CreateTags|Tag\w+|AddTags\w*|PutBucketTagging|CreateOrUpdateTags|ChangeTagsForResource)$/;
const EDITS_POLICY = /^(?:Add|Remove)Permission$/;
const REMOVES_TAGS = /^(?:DeleteTags|Untag\w+|RemoveTags\w*|DeleteBucketTagging)$/;

function tagClaim(attribute: AttributeChange, key: string): CallClaim {
  const live = field(attribute.live, key);
  const judge = ({ operation, request }: Call): Judgement => {
    const tags = parameter(request, 'tags');
    const sent = field(tags, key) ?? pairsIn(request).find(([name]) => name === key)?.[1];
    if (REMOVES_TAGS.test(operation)) {
      return operation === 'DeleteBucketTagging' || texts(request).includes(key)
        ? verdict(live === undefined)
        : 'unrelated';
    }
    if (!SETS_TAGS.test(operation)) return 'unrelated';
    // Route 53 adds and removes tags in one call.
    if (texts(parameter(request, 'removeTagKeys')).includes(key)) return verdict(live === undefined);
    // S3 replaces the whole set, so leaving a tag out removes it.
    if (sent === undefined) return operation === 'PutBucketTagging' ? verdict(live === undefined) : 'unrelated';
    return isWithheld(sent) ? 'possible' : verdict(live !== undefined && sameValue(sent, live));
  };
  return { attribute: attribute.path, resent: true, judge };
}

function judgeSent(sent: Json, attribute: AttributeChange, element: ElementChange): Judgement {
  const { live, code, path } = element;
  if (isWithheld(sent)) return 'possible';
  if (documentIn(attribute.live) !== undefined && sameValue(sent, attribute.live)) return 'confirms';
  if (documentIn(attribute.live) !== undefined && documentIn(attribute.code) !== undefined) {
    const document = typeof sent === 'string' ? sent : JSON.stringify(sent);
    const found = differences(attribute.path, { live: document, code: attribute.code });
    return verdict(
      found.some(
        (other) =>
          other.path === path && exactText(other.live) === exactText(live) && exactText(other.code) === exactText(code),
      ),
    );
  }
  if (documentIn(attribute.live) !== undefined) return 'contradicts';
  // Lambda logs its environment as {}, and a block's fields do not map one to one.
  if ((isObject(sent) && isEmpty(sent)) || isObject(live ?? code)) return 'possible';
  const isMember = live === undefined || code === undefined;
  return verdict(
    isMember ? texts(sent).includes(textOf(live ?? code)) === (live !== undefined) : sameValue(sent, live),
  );
}

/** SQS and SNS write a statement of the policy themselves, with the call's label as its `Sid`. */
function judgePermission({ operation, request }: Call, policy: Json): Judgement {
  const isThere = texts(partsAt(documentIn(policy) ?? null, 'Statement.Sid')).includes(
    textOf(parameter(request, 'label')),
  );
  return isThere === (operation === 'AddPermission') ? 'possible' : 'contradicts';
}

/** Judges a call that replaces a whole list of blocks, by whether its request contains this block. */
function judgeBlock({ live, code = null }: ElementChange, request: Json): Judgement {
  if (live !== undefined) return verdict(holdsBlock(request, live));
  return holdsBlock(request, code) ? 'contradicts' : 'possible';
}

/** A call that sends every block unsets a field by leaving it out. A request with no body proves nothing. */
function isLeftOut({ live, code }: ElementChange, request: Json): boolean {
  const isUnset = isEmpty(live) || live === false || live === 0;
  return isUnset && objectsIn(request).length > 1 && !texts(code).some((text) => texts(request).includes(text));
}

/**
 * The values that a request sent for an element. A nested block's field is read from the block with the same name;
 * anything else is read from the whole attribute.
 */
function sentFor({ events }: ResourceMatch, attribute: AttributeChange, element: ElementChange, request: Json): Json[] {
  const whole = valuesFor(request, events?.parameters?.[attribute.path] ?? attribute.path);
  const inBlock = typeof attribute.live === 'string' ? undefined : /\.(\w+)$/.exec(element.path)?.[1];
  if (inBlock === undefined) return whole;
  const label = identityOf(enclosingMember(attribute, element));
  const scope = events ? request : whole;
  const blocks =
    label === undefined
      ? [scope]
      : objectsIn(scope).filter((block) => Object.values(block as JsonObject).includes(label));
  const fields = valuesFor(blocks, events?.parameters?.[inBlock] ?? inBlock);
  return fields.length ? fields : whole.filter(isEmpty);
}

function elementClaim(match: ResourceMatch, attribute: AttributeChange, element: ElementChange): CallClaim {
  const { events } = match;
  const { path } = attribute;
  const judge = (call: Call): Judgement => {
    const implied = field(events?.implied?.[path], call.operation);
    if (implied !== undefined) return verdict(sameValue(implied, element.live));
    if (events?.obscuredBy?.includes(call.operation)) return 'contradicts';
    if (path === 'policy' && EDITS_POLICY.test(call.operation)) return judgePermission(call, attribute.live);
    if (!match.isModification(call)) return 'unrelated';
    const isBlock = typeof attribute.live !== 'string' && isObject(element.live ?? element.code);
    if (isBlock && events?.sendsEveryBlock) return judgeBlock(element, call.request);
    const sent = sentFor(match, attribute, element, call.request);
    // SSM leaves a SecureString's value out of some events altogether.
    if (sent.length === 0 && call.operation === 'PutParameter' && path === 'value') return 'possible';
    if (sent.length === 0 && events?.sendsEveryBlock && isLeftOut(element, call.request)) return 'confirms';
    const [first = 'unrelated', ...others] = unique(sent.map((value) => judgeSent(value, attribute, element)));
    return others.length ? 'possible' : first;
  };
  return { attribute: path, resent: true, judge };
}

/** Whether an element is unchanged in the cloud, and differs only because its planned value is unknown. */
const isOnlyUnknown = ({ state, live, code }: ElementChange): boolean =>
  code === UNKNOWN && exactText(state) === exactText(live);

/**
 * An undeclared value is reported whole. If it replaced another value, it is split, because each part may have a
 * different caller.
 */
function changedElements({ path, cause, live, code, elements }: AttributeChange): ElementChange[] {
  const parts = cause === 'undeclared' && !isEmpty(code) ? differences(path, { state: code, live, code }) : [];
  if (parts.length) return parts;
  const changed = elements.filter((element) => mayBeLiveChange(element.cause) && !isOnlyUnknown(element));
  const isWholeValue = cause === 'undeclared' && !Array.isArray(live);
  return isWholeValue ? changed.map((element) => ({ code, ...element })) : changed;
}

function attributeClaims(match: ResourceMatch, attribute: AttributeChange, history: Call[]): CallClaim[] {
  const { events, finding } = match;
  const { path, live } = attribute;
  if (isRuleList(finding.type, path)) return ruleClaims(attribute, finding.identity.id ?? '', history);
  const setting = events?.settings?.[path];
  if (setting) return [{ attribute: path, resent: true, judge: (call) => judgeSetting(setting, live, call) }];
  if (path === events?.grants) return [{ attribute: path, resent: true, judge: (call) => judgeGrants(live, call) }];
  const elements = changedElements(attribute);
  const members = events?.members?.[path];
  if (members) return memberClaims(members, attribute, elements);
  if (!isTagMap(path)) return elements.map((element) => elementClaim(match, attribute, element));
  const paths = new Set(elements.map((element) => element.path));
  const changed = (key: string): boolean =>
    paths.has(`${attribute.path}.${key}`) || paths.has(`${attribute.path}[${JSON.stringify(key)}]`);
  const keys = keysOf(attribute.live, attribute.code).filter(changed);
  return keys.length
    ? keys.map((key) => tagClaim(attribute, key))
    : [{ attribute: attribute.path, resent: false, judge: () => 'unrelated' }];
}

/** What the log has to explain about a finding. `history` is every call to its resource, oldest first. */
export function listClaims(finding: ComparedFinding, match: ResourceMatch, history: Call[]): CallClaim[] {
  const { action, attributes } = finding;
  if (action === 'create' || isLeaving(finding)) {
    const judge = (call: Call): Judgement =>
      match.isDeletion(call) ? 'confirms' : match.isCreation(call) ? 'contradicts' : 'unrelated';
    return [{ attribute: '', resent: false, judge }];
  }
  return attributes
    .filter(({ cause }) => mayBeLiveChange(cause))
    .flatMap((attribute) => attributeClaims(match, attribute, history))
    .map((claim) => ({
      ...claim,
      // What was written to an earlier resource of the same name says nothing about this one.
      judge: (call) => {
        const judgement = claim.judge(call);
        return judgement === 'unrelated' && (match.isDeletion(call) || match.isCreation(call))
          ? 'contradicts'
          : judgement;
      },
    }));
}
