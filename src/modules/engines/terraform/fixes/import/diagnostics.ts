import type { Diagnostic } from '../../../../../domain/findings/report.js';
import { cutText } from '../../../../../domain/text.js';
import { everySetting, writtenSettings, type Setting } from './generated.js';
import type { Adjustment } from './item.js';

const LONGEST_QUOTE = 400;

// The providers give their errors no code, so the text is all that there is to go by.
const CONFLICT =
  /"([\w.]+)": conflicts with ([\w.]+)|but `([\w.,]+)` were specified|"([\w.]+)" cannot be specified when "([\w.]+)"/;
const NEEDS_OTHERS = /"([\w.]+)": all of `([\w.,]+)` must be specified/;
const MISSING =
  /The argument "(\w+)" is required|one of `([\w.,]+)` must be specified|"([\w.]+)": required field is not set/;
/** A name as a message has it: quoted, after "expected", or too odd to be a word. */
const MENTION = /"([a-z][\w.]*)"|expected (?:\w+ of )?([a-z][\w.]*)|\b([a-z]\w*[_.][\w.]*\w)/g;

/** If two arguments conflict because they say the same, one that matches this is the one to leave out. */
const ROUNDABOUT = /_(?:prefix|count|list)$|^(?:availability_zone_id|placement_group_id|primary_network_interface)$/;

export function diagnosticText({ summary, detail }: Diagnostic): string {
  return [summary, detail].filter(Boolean).join(': ');
}

/** Redact the text first: the redactor would not recognise a secret that has been cut in half. */
export function shortened(text: string): string {
  return cutText(text.replace(/\s+/g, ' '), LONGEST_QUOTE);
}

const isZero = ({ value, inside }: Setting): boolean => !inside && !value;

const pathsIn = (match: RegExpMatchArray): string[] =>
  (match.slice(1) as (string | undefined)[]).flatMap((list) => list?.replace(/\.\d+(?=[.,]|$)/g, '').split(',') ?? []);

/** The settings to leave out for one error. `located` is the setting on the line that the error gives. */
function blamed(text: string, settings: Setting[], located: Setting | undefined): Setting[] {
  const at = (path: string | undefined): Setting[] =>
    writtenSettings(settings).filter((setting) => setting.path === path);
  const zerosFirst = (some: Setting[]): Setting[] => (some.some(isZero) ? some.filter(isZero) : some);
  const conflict = CONFLICT.exec(text);
  if (conflict) {
    const paths = pathsIn(conflict).filter((path) => at(path).length);
    const sides = paths.flatMap(at);
    if (paths.length < 2) return [];
    if (sides.some(isZero)) return sides.filter(isZero);
    const rank = (path: string): number => Number(ROUNDABOUT.test(path));
    const [, ...lesser] = paths.sort((a, b) => rank(a) - rank(b) || a.length - b.length || Number(a > b) - 0.5);
    return lesser.flatMap(at);
  }
  const needsOthers = NEEDS_OTHERS.exec(text);
  if (needsOthers) return zerosFirst(at(pathsIn(needsOthers)[0]));
  const known = new Set(everySetting(settings).map(({ path }) => path));
  const named = [...text.matchAll(MENTION)].flatMap(pathsIn).find((path) => known.has(path));
  if (located && !located.inside && (named === undefined || named === located.path)) return [located];
  return zerosFirst(at(named));
}

function supply(text: string, names: string[], settings: Setting[]): Adjustment {
  const wanted = everySetting(settings).filter(({ name, path }) => names.includes(path) || names.includes(name));
  const secret = wanted.find(({ leftOut }) => leftOut === 'secret');
  if (secret) return secretRefusal(secret);
  const spare = wanted.filter(({ leftOut, value }) => leftOut === 'spare' && value !== null);
  const chosen = spare.filter(({ path }) => path === spare[0]?.path);
  for (const setting of chosen) delete setting.leftOut;
  return chosen.length
    ? 'adjusted'
    : { why: `the provider needs an argument that the cloud does not give back: ${text}` };
}

export function secretRefusal({ path }: Setting): Adjustment {
  const why = `its ${path} is or may hold a secret, which driftwarden never writes: set it from a variable or a secret store`;
  return { why, attribute: path };
}

/**
 * Changes the settings so that the provider may accept them. Each error comes with the setting on its line, if known.
 */
export function answerErrors(errors: { diagnostic: Diagnostic; located?: Setting }[], settings: Setting[]): Adjustment {
  const adjustments = errors.map(({ diagnostic, located }): Adjustment => {
    const text = diagnosticText(diagnostic);
    const missing = MISSING.exec(text);
    if (missing) return supply(text, pathsIn(missing), settings);
    const refused = blamed(text, settings, located);
    for (const setting of refused) setting.leftOut = 'refused';
    return refused.length ? 'adjusted' : { why: `the provider refuses its configuration: ${text}` };
  });
  // One change often answers several errors, which then find nothing left to change.
  return adjustments.includes('adjusted') ? 'adjusted' : (adjustments[0] ?? 'none');
}
