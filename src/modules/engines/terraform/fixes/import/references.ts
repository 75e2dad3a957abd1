import { textOf } from '../../../../../domain/estate/tracked.js';
import type { Plan } from '../../../../../domain/plan/plan.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { isGroup, isResourceId, isUnder, nameOf } from '../../../../clouds/azure/resource-id.js';
import { azurermTypesOf } from './arm-ids.js';
import { arnOf, isEc2Id } from './aws-ids.js';
import { addressOf, type ImportItem } from './item.js';

interface Referent {
  address: string;
  type: string;
  id: string;
  arn: string;
}

const TAKES_AN_ID = /(?:_ids?|_arns?|^scope|^security_groups|^subnets)$/;
/** These types configure another resource and have that resource's id or ARN, so nothing should refer to them. */
const IS_A_SETTING = /^aws_(?!iam_policy$).*_(?:policy|association|attachment|version|rotation)$/;

function isOwnId({ type, id }: Referent): boolean {
  return isResourceId(id) ? azurermTypesOf(id).includes(type) : isEc2Id(id) || type === 'aws_route53_zone';
}

/** Names the resources of the root and of the import in place of their ids, so that the engine knows their order. */
export class References {
  private readonly referents: Referent[];
  private readonly uses = new Map<string, Set<string>>();

  constructor(items: ImportItem[], plan: Plan, redactor: Redactor) {
    const staying = plan.resources.filter(
      ({ managed, action, address }) =>
        managed &&
        ['no-op', 'update'].includes(action) &&
        !address.startsWith('module.') &&
        redactor.text(address) === address,
    );
    this.referents = [
      ...staying.map(({ address, type, before }) => ({
        address,
        type,
        id: textOf(before, 'id'),
        arn: textOf(before, 'arn'),
      })),
      ...items.map((item) => {
        const { type, id } = item.candidate;
        // A log group's ARN is given with a suffix or without.
        return { address: addressOf(item), type, id, arn: item.target.id.replace(/^.*:\*$/, '') };
      }),
    ].filter(({ type }) => !IS_A_SETTING.test(type));
  }

  /** An expression that gives exactly `text`, for the argument `name` of a resource. */
  to(text: string, name: string, item: ImportItem): string | undefined {
    const from = addressOf(item);
    for (const referent of this.referents) {
      const attribute = this.attributeGiving(text, name, referent, item);
      if (!attribute || this.leads(referent.address, from)) continue;
      this.uses.set(from, (this.uses.get(from) ?? new Set<string>()).add(referent.address));
      return `${referent.address}.${attribute}`;
    }
    return undefined;
  }

  private attributeGiving(
    text: string,
    name: string,
    referent: Referent,
    { candidate }: ImportItem,
  ): string | undefined {
    const { id, arn } = referent;
    if (TAKES_AN_ID.test(name))
      return text === id && isOwnId(referent) ? 'id' : text === arn && arnOf(arn) ? 'arn' : undefined;
    const namesParent = name.endsWith('_name') && isResourceId(id) && isUnder(candidate.id, id) && nameOf(id) === text;
    return namesParent && isGroup(id) === (name === 'resource_group_name') && isOwnId(referent) ? 'name' : undefined;
  }

  /**
   * Whether references already lead from one address to another. Two security groups may each admit the other, and the
   * engine refuses a cycle.
   */
  private leads(from: string, to: string, seen = new Set<string>()): boolean {
    if (from === to) return true;
    if (seen.has(from)) return false;
    seen.add(from);
    return [...(this.uses.get(from) ?? [])].some((next) => this.leads(next, to, seen));
  }
}
