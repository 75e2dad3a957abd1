import { join } from 'node:path';
import { isMap, isNode, isSeq, parseDocument, visit, type Document, type YAMLMap, type YAMLSeq } from 'yaml';
import { UserError } from '../../../../domain/errors.js';
import { findingKey } from '../../../../domain/findings/finding.js';
import { sharersOfRoot, type Draft } from '../../../../domain/fixes/draft.js';
import { narrowestRules, placesToMute, type Reach, type Spot } from '../../../../domain/noise/narrowest.js';
import { covers } from '../../../../domain/noise/rules.js';
import { whyCannotBeMuted } from '../../../../domain/noise/unmutable.js';
import { listSome } from '../../../../domain/text.js';
import { readSavedText } from '../../../../infra/files/read.js';
import { NOISE_FILE, parseNoiseRules } from '../../../../infra/settings/noise-file.js';
import { CLOUD_RULES } from '../../../clouds/index.js';
import type { FixContext } from './context.js';

export interface NoiseTerms {
  reason: string;
  /** A date. */
  expires: string;
}

function listOfRules(document: Document): YAMLSeq {
  if (!isMap(document.contents)) document.contents = document.createNode({});
  const old = document.get('rules', true);
  if (isSeq(old) && old.items.length) return old;
  const list = document.createNode([]);
  if (isNode(old)) list.commentBefore = [old.commentBefore, old.comment].filter(Boolean).join('\n') || undefined;
  document.set('rules', list);
  return list;
}

/** A rule with a YAML anchor is not edited, since that would also change the rules that refer to the anchor. */
function standsAlone(rule: unknown): rule is YAMLMap {
  if (!isMap(rule)) return false;
  const anchors: (string | undefined)[] = [];
  visit(rule, { Node: (_, { anchor }) => void anchors.push(anchor) });
  return !anchors.some(Boolean);
}

/** The differences in the plan that are not part of this case. */
function otherSpots({ index, findings }: FixContext): Spot[] {
  const own = new Set(findings.map(findingKey));
  return [...index.changes]
    .filter(([key, { action }]) => !own.has(key) && (action === 'update' || action === 'replace'))
    .flatMap(([key, { type, address }]) =>
      index.attributesOf(key).flatMap(({ differences }) => differences.map(({ path }) => ({ type, address, path }))),
    );
}

function withRules(context: FixContext, text: string, name: string, terms: NoiseTerms): [string, notes: string[]] {
  const document: Document = parseDocument(text, { schema: 'failsafe', merge: true });
  const rules = parseNoiseRules(text, CLOUD_RULES, name);
  const list = listOfRules(document);
  const others = otherSpots(context);
  const reachesOthers = (reach: Reach): boolean => others.some((spot) => covers(reach, spot, spot.path));
  const notes: string[] = [];
  let left = placesToMute(context.findings);

  // A rule that covers a finding has expired, or there would be no finding.
  for (const [position, rule] of rules.entries()) {
    const node = list.items[position];
    const uncovered = left.filter((spot) => !covers(rule, spot, spot.path));
    if (uncovered.length === left.length || !standsAlone(node) || reachesOthers(rule)) continue;
    node.set('reason', terms.reason);
    node.set('expires', terms.expires);
    notes.push(`It renews the rule at ${rule.where}, which ran until ${rule.expires}.`);
    left = uncovered;
  }
  for (const reach of narrowestRules(left, reachesOthers)) list.add(document.createNode({ ...reach, ...terms }));
  const indent = /^( *)- /m.exec(text)?.[1]?.length;
  const written = document.toString({ lineWidth: 0, indentSeq: indent !== 0, indent: Math.max(2, indent ?? 0) });
  // One bad rule would make every later check unknown.
  parseNoiseRules(written, CLOUD_RULES, name);
  return [written, notes];
}

/** The narrowest rules that mute the case's findings. */
export async function draftNoise(context: FixContext, { reason, expires }: NoiseTerms): Promise<Draft> {
  const { environment, findings, redactor } = context;
  const file = join(environment.directory, NOISE_FILE);
  const obstacles = findings.flatMap((finding) => {
    const why = whyCannotBeMuted(finding, findings, CLOUD_RULES);
    return why ? [{ address: findingKey(finding), why: `It cannot be muted: ${why}.` }] : [];
  });
  if (obstacles.length) return { files: new Map(), obstacles };

  const saved = await readSavedText(join(context.top, file));
  const sharers = sharersOfRoot(context);
  try {
    const [text, notes] = withRules(context, saved.text, file, { reason: redactor.text(reason.trim()), expires });
    if (sharers.length) notes.push(`The rules also hold for ${listSome(sharers)}, whose root this is too.`);
    notes.push('An apply still undoes a muted difference.');
    return { files: new Map([[file, saved.asSaved(text)]]), obstacles: [], notes };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const why = redactor.text(`The rules would not be valid: ${error.message}`);
    return { files: new Map(), obstacles: [{ address: listSome(findings.map(findingKey)), why, file }] };
  }
}
