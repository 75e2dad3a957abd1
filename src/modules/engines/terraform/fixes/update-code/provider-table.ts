import { embeddedJson, field, isObject, keysOf, type Json } from '../../../../../domain/json.js';
import { isEmpty, isPolicy, meaningText } from '../../../../../domain/plan/meaning.js';

// A plan carries no schema. This is what has to be known of the providers to write a block as a person would.

/** With no block of such a type, the provider stops comparing them; `NAME = []` says that there are none. */
export const UNMANAGED_WHEN_ABSENT = ['ingress', 'egress', 'route', 'security_rule', 'subnet'];

/** Blocks whose order means something. A new one of any other type goes last. */
export const ORDERED_BLOCKS =
  /^ordered_|^(?:stage|action|default_action|step|container|init_container|ip_restriction)$/;

/** In a block, 0 and false are what an omitted argument reads back as, but for these. */
const MEANINGFUL_ZERO =
  /^(?:(?:from|to)_port|rule_no|priority|weight|device_index|delete_on_termination|propagate_at_launch|evaluate_target_health|query_string)$|enabled$|_ttl$|^(?:min|max|desired)_|^icmp_/;

/** What the provider fills in and refuses to be told, by the type of block. */
const READ_ONLY: Record<string, string[]> = {
  ebs_block_device: ['volume_id', 'tags_all'],
  root_block_device: ['volume_id', 'device_name', 'tags_all'],
  identity: ['principal_id', 'tenant_id'],
  replica: ['arn', 'stream_arn', 'stream_label'],
  subnet: ['id'],
  vpc_config: ['vpc_id', 'cluster_security_group_id'],
};

const STATEMENT_KEYS = ['Sid', 'Effect', 'Principal', 'Action', 'Resource', 'Condition'];

const PROTOCOLS: Record<string, string> = { all: '-1', '1': 'icmp', '6': 'tcp', '17': 'udp' };

/** Arguments whose JSON the provider compares by meaning, and ones that it compares as text. */
const DOCUMENT_NAME = /(?:policy|pattern|definitions?|policy_rule|dashboard_body)$/;
const TEXT_NAME = /^(?:(?:insecure_)?value|content|input|body|user_data|description|tags(?:_all)?|variables)$/;

export function isLeftOut(blockType: string, name: string, value: Json | undefined): boolean {
  if (isEmpty(value) || (Object.hasOwn(READ_ONLY, blockType) && READ_ONLY[blockType]?.includes(name))) return true;
  return (value === 0 || value === false) && !MEANINGFUL_ZERO.test(name);
}

/** A policy's statement with its keys in the customary order. Anything else stays as it is. */
export function inCustomaryOrder(member: Json): Json {
  if (!isObject(member) || !('Effect' in member)) return member;
  const rankOf = (key: string): number => STATEMENT_KEYS.indexOf(key.replace(/^Not/, ''));
  return Object.fromEntries(Object.entries(member).sort(([a], [b]) => rankOf(a) - rankOf(b)));
}

export function isDocument(name: string, value: Json | undefined): boolean {
  const document = embeddedJson(value);
  return document !== undefined && !TEXT_NAME.test(name) && (isPolicy(document) || DOCUMENT_NAME.test(name));
}

/**
 * A block as it is written, and as the provider reads it back, with its own spelling and zeroes for what is left out.
 */
export function readsBackAs(code: Json | undefined, live: Json | undefined): boolean {
  if (!isObject(code) || !isObject(live)) return false;
  return keysOf(code, live).every((key) => {
    const [written = null, read = null] = [field(code, key), field(live, key)];
    if (isEmpty(written)) return isEmpty(read) || read === 0 || read === false;
    if (typeof written === 'string' && typeof read === 'string') return readBack(key, written) === readBack(key, read);
    return meaningText(written) === meaningText(read);
  });
}

/** A scalar as the provider would read it back. */
export function readBack(name: string, scalar: string | number | boolean): string {
  const text = String(scalar);
  if (name !== 'protocol') return text;
  return (field(PROTOCOLS, text.toLowerCase()) as string | undefined) ?? text.toLowerCase();
}
