import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import type { AttributeChange, ElementChange } from '../../../../domain/findings/finding.js';
import { field, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { identityOf } from '../../../../domain/plan/align.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import type { MemberEvents } from './member-table.js';
import type { Call, CallClaim } from './request.js';
import { verdict } from './sent-values.js';

const membersOf = (list: Json | undefined): Json[] => [list ?? []].flat();

/** The live list member that contains a changed element. */
export function enclosingMember({ path, live }: AttributeChange, element: ElementChange): Json | undefined {
  const labelled = (Array.isArray(live) ? live : []).filter((member, index) =>
    [index, identityOf(member)].some((label) => element.path.startsWith(`${path}[${JSON.stringify(label)}]`)),
  );
  // Two entries of a network ACL may have the same ports, and so the same label.
  const name = element.path.split('.').at(-1) ?? '';
  return labelled.find((member) => exactText(field(member, name)) === exactText(element.live)) ?? labelled[0];
}

function judgeMember(events: MemberEvents, key: string, live: Json | undefined, call: Call): Judgement {
  const adds = events.add.includes(call.operation);
  if (!adds && !events.remove.includes(call.operation)) return 'unrelated';
  const sent = events.sentIn(call).find((member) => events.keyOf(member) === key);
  if (sent === undefined) return 'unrelated';
  if (!adds || live === undefined) return verdict(!adds && live === undefined);
  return events.judge?.(sent, live) ?? 'confirms';
}

/** Makes one claim for each member that differs: that a call gave it its live value, or that a call removed it. */
export function memberClaims(events: MemberEvents, attribute: AttributeChange, elements: ElementChange[]): CallClaim[] {
  const changed = elements.flatMap((element) =>
    membersOf(enclosingMember(attribute, element) ?? element.live ?? element.code),
  );
  return unique(changed.map((member) => events.keyOf(member))).flatMap((key): CallClaim | [] => {
    const [live, code] = [attribute.live, attribute.code].map((list) =>
      membersOf(list).find((member) => events.keyOf(member) === key),
    );
    // The code leaves out what the provider reads back as zero, and nobody made that difference.
    if (live !== undefined && code !== undefined && events.judge?.(code, live) === 'confirms') return [];
    // To attach or put what is already there succeeds, and changes nothing.
    return { attribute: attribute.path, resent: true, judge: (call) => judgeMember(events, key, live, call) };
  });
}
