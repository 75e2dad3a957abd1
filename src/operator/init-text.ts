// The text of the configuration that `init` writes.
import type { JsonObject } from '../domain/json.js';
import { printableText } from '../domain/text.js';
import { CLOUDS } from '../modules/clouds/index.js';

export interface BlockText {
  name: string;
  engine: string;
  directory: string;
  isGlob: boolean;
  /** Settings as data. */
  values: JsonObject;
  /** The engine's own lines. */
  lines: string[];
  /** A glob's `settingsFor`. */
  settingsFor?: Record<string, JsonObject>;
  /** Sentences for the person who reviews the file. */
  remarks: string[];
  /** Settings that are only proposed. */
  proposals: JsonObject;
  isCommentedOut?: boolean;
}

interface Defaults {
  repo: string;
  owner: string;
  /** It is only proposed, because with it driftwarden pushes. */
  gitHost?: JsonObject;
}

/** JSON is YAML too, so no name can break out of its line. */
const quoted = (value: unknown): string => JSON.stringify(value);

const linesOf = (values: JsonObject): string[] =>
  Object.entries(values).map(([key, value]) => `${key}: ${quoted(value)}`);

function entryFor(block: BlockText, index: number): string {
  const overlays = Object.entries(block.settingsFor ?? {});
  const body = [
    `engine: ${block.engine}`,
    `directory: ${quoted(block.directory)}${block.isGlob ? ' # each root that matches, now or later' : ''}`,
    `schedule: "${(17 + index * 7) % 60} 7 * * *" # cron, in UTC unless timeZone is set`,
    ...linesOf(block.values),
    ...block.lines,
    ...(overlays.length ? ['settingsFor:'] : []),
    ...overlays.map(([folder, values]) => `  ${quoted(folder)}: ${quoted(values)}`),
    ...linesOf(block.proposals).map((line) => `# ${line} # to be told of what is made there by hand`),
  ];
  const entry = [`${quoted(block.name)}:`, ...body.map((line) => `  ${line}`)];
  return [
    ...block.remarks.map((remark) => `# ${printableText(remark.replace(/\s+/g, ' '))}`),
    ...entry.map((line) => (block.isCommentedOut ? `# ${line}` : line)),
  ]
    .map((line) => `  ${line}`)
    .join('\n');
}

/** `clouds` are the ids of those that the roots use. Without any, every cloud's identity is shown. */
export function configText(blocks: BlockText[], defaults: Defaults, clouds: string[]): string {
  const identities = CLOUDS.filter(({ id }) => clouds.length === 0 || clouds.includes(id)).flatMap(
    ({ id, identityExample }) => (identityExample ? `  #   ${id}: ${identityExample}` : []),
  );
  const gitHost = linesOf(defaults.gitHost ?? {}).map(
    (line) => `\n  # ${line} # to have each proven fix pushed, and offered for review`,
  );
  return `# Every key is described in driftwarden's docs/reference/configuration.md.
defaults:
  repo: ${quoted(defaults.repo)} # a path or git URL; its default branch is what is checked
  owner: ${quoted(defaults.owner)}${gitHost.join('')}
  # An environment in a cloud plans with a federated identity that can only read. Set it here, or in each block.
  # identity:
${[...identities, '  #   waiver: a trial from my laptop # in place of an identity; every report shows it'].join('\n')}

environments:
${blocks.map(entryFor).join('\n\n')}

# Who is who in the audit log: a role's name or id, a user, or an application's id; * matches anything.
# principals:
#   pipeline: [ci-apply]
#   service: [backup-*]

# A case is due at the end of its owner's working day.
# owners:
#   platform-team: { timeZone: Europe/Berlin, hours: 09:00-17:00 }
`;
}
