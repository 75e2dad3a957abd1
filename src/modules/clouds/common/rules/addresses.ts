import {
  addressInFull,
  NO_ORDER,
  ofText,
  SAME_ADDRESS,
  unordered,
  type SpellingRule,
} from '../../../../domain/plan/spelling-rules.js';

const NETWORK_BLOCK =
  '(?:(?:ingress|egress|route|security_rule|network_rules|network_acls|network_rule_set(?:\\.ip_rule)?|vpc_config|api_server_access_profile|site_config\\.(?:scm_)?ip_restriction)\\.)?';
const ADDRESS_LISTS =
  '(?:ipv6_)?cidr_blocks|public_access_cidrs|(?:source|destination)_(?:address_prefixes|ranges)|ip_rules|ip_range_filter|authorized_ip_ranges';
const ADDRESSES =
  '(?:destination_)?(?:ipv6_)?cidr_block|cidr_ipv[46]|(?:(?:source|destination)_)?address_prefix|ip_range|ip_address';

/** The spellings of addresses and of lists of them, under the attribute names that the clouds' providers share. */
export function addressSpellings(types: RegExp): SpellingRule[] {
  return [
    {
      reason: SAME_ADDRESS,
      types,
      place: new RegExp(`^${NETWORK_BLOCK}(?:${ADDRESS_LISTS}|${ADDRESSES})$`),
      normalise: ofText(addressInFull),
    },
    {
      reason: NO_ORDER,
      types,
      place: new RegExp(`^${NETWORK_BLOCK}(?:${ADDRESS_LISTS})$`),
      normalise: unordered,
    },
  ];
}
