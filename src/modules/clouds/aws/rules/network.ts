import { isObject } from '../../../../domain/json.js';
import { flatMap } from '../../../../domain/lists.js';
import { isPublic } from '../../../../domain/risk/addresses.js';
import type { Block } from '../../../../domain/risk/blocks.js';
import type { Judge } from '../../../../domain/risk/effect.js';
import {
  judgeNetworkRules,
  newInternetRoutes,
  protocolName,
  type NetworkRule,
} from '../../../../domain/risk/network-rules.js';

const GROUP_SOURCES = ['cidrblocks', 'ipv6cidrblocks', 'cidripv4', 'cidripv6'];
const ACL_SOURCES = ['cidrblock', 'ipv6cidrblock'];
/** Every network ACL ends with rules from this number on, and nobody can remove them. */
const FIRST_IMPLICIT_ACL_RULE = 32767;

/** Reads a rule of a security group or of a network ACL. */
function readRule(block: Block): NetworkRule[] {
  const isAcl = block.has('ruleno', 'rulenumber');
  if (!isAcl && !block.has(...GROUP_SOURCES)) return [];
  const cidrBlocks = block.get('cidrblocks');
  // Another provider's `cidr_blocks` are blocks of their own, and are no security group's rule.
  if (Array.isArray(cidrBlocks) ? cidrBlocks.some(isObject) : isObject(cidrBlocks)) return [];
  const priority = Number(block.text('priority', 'ruleno', 'rulenumber')) || 0;
  if (isAcl && priority >= FIRST_IMPLICIT_ACL_RULE) return [];
  const words = block.texts('type', 'direction', 'access', 'action', 'ruleaction').map((word) => word.toLowerCase());
  const isOutbound =
    /egress/i.test(block.place) ||
    block.get('egress') === true ||
    words.includes('egress') ||
    words.includes('outbound');
  const protocol = block.text('protocol', 'ipprotocol');
  const hasPorts = !protocol || ['tcp', 'udp'].includes(protocolName(protocol));
  return [
    {
      allows: !words.includes('deny'),
      isInbound: !isOutbound,
      priority,
      protocol,
      ports: hasPorts ? [block.texts('fromport', 'toport').join('-')] : [],
      sources: block.texts(...(isAcl ? ACL_SOURCES : GROUP_SOURCES)),
    },
  ];
}

export const judgeSecurityRules = judgeNetworkRules(readRule);

const DESTINATIONS = [
  'cidrblock',
  'ipv6cidrblock',
  'destinationcidrblock',
  'destinationipv6cidrblock',
  'destinationprefixlistid',
];

const sentToInternet = (blocks: Block[]): string[] =>
  flatMap(blocks, (block) => (block.text('gatewayid').startsWith('igw-') ? block.texts(...DESTINATIONS) : [])).filter(
    (destination) => isPublic(destination) || destination.startsWith('pl-'),
  );

export const judgeRoutes: Judge = ({ from, to }) =>
  newInternetRoutes(sentToInternet(from.blocks), sentToInternet(to.blocks));
