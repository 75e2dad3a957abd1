import type { MemberRules } from '../domain/members/member.js';
import { AWS_MEMBERS } from './clouds/aws/members/rules.js';
import { AZURE_MEMBERS } from './clouds/azure/members/rules.js';

// These load no SDK, so `inspect` can use them too.
const CLOUDS = [AWS_MEMBERS, AZURE_MEMBERS];

export const MEMBER_RULES: MemberRules = {
  collectionsIn: (type, values) => CLOUDS.flatMap((rules) => rules.collectionsIn(type, values)),
  ownedBy: (resource) => CLOUDS.flatMap((rules) => rules.ownedBy(resource)),
};
