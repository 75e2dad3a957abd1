import type { MemberRules } from '../../../../domain/members/member.js';
import { IAM_MEMBERS } from './iam.js';
import { NETWORK_MEMBERS } from './network.js';
import { SETTING_MEMBERS } from './settings.js';

const TABLES = [NETWORK_MEMBERS, IAM_MEMBERS, SETTING_MEMBERS];
const PARENTS = new Map(TABLES.flatMap(({ parents }) => Object.entries(parents)));
const OWNERS = new Map(TABLES.flatMap(({ owners }) => Object.entries(owners)));

export const AWS_MEMBERS: MemberRules = {
  collectionsIn: (type, values) => PARENTS.get(type)?.(values) ?? [],
  ownedBy: ({ type, values }) => OWNERS.get(type)?.(values) ?? [],
};
