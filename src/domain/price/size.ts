import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { leavesOf, type Json } from '../json.js';
import type { ComparedResource } from '../plan/plan.js';

const SIZE_NAME =
  /^(?:sku\w*|\w*tier|size|vm_?size|disk_?size\w*|\w*capacity|(?:instance|node|machine|server|replication)_?(?:types?|class)|account_replication_type|\w*throughput|allocated_storage)$/i;

const sizesIn = (values: Json): string[] =>
  leavesOf(values)
    .filter(({ keys, value }) => value !== '' && keys[0] !== 'tags' && keys.some((key) => SIZE_NAME.test(key)))
    .map(({ keys, value }) => `${keys.join('.')}=${String(value)}`.toLowerCase());

/** Whether a cloud resource's size or SKU differs between live and the code, which costs money whatever its type. */
export function differsInSize({ type, before, after }: ComparedResource, rules: CloudRules): boolean {
  if (!matchesAny(rules.billedTypes, type)) return false;
  const live = sizesIn(before);
  // Live also has what the service fills in, such as a SKU's tier.
  return after === null ? live.length > 0 : sizesIn(after).some((size) => !live.includes(size));
}
