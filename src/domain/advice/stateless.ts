import type { CodePlace, Finding } from '../findings/finding.js';
import { unique } from '../lists.js';
import { SENSITIVE } from '../secrets/masks.js';
import { isSecretName } from '../secrets/patterns.js';
import { listSome } from '../text.js';
import type { Recommendation } from './situation.js';

export function placeText({ file, line, parameter, inConfiguration }: CodePlace): string {
  if (inConfiguration)
    return `the configuration's parameters${parameter ? ` (${parameter})` : ''}, read at ${file}:${line}`;
  return `${file}:${line}${parameter ? ` (the parameter ${parameter})` : ''}`;
}

/** The clause that ends a piece of advice with the lines to change. It is empty if no line is known. */
export function placesToChange(findings: Finding[]): string {
  const places = findings.flatMap(({ attributes, declaredAt }) =>
    attributes.length ? attributes.map(({ setAt }) => setAt) : [declaredAt],
  );
  const texts = unique(places.flatMap((place) => (place ? placeText(place) : [])));
  return texts.length ? `; the place to change is ${listSome(texts)}` : '';
}

/** The parameter values that would make these findings go away. Undefined if parameters alone cannot do that. */
function overridesFor(findings: Finding[]): Record<string, string> | undefined {
  const pairs = findings
    .flatMap(({ attributes }) => (attributes.length ? attributes : [undefined]))
    .map((attribute): [string, string] => [
      (attribute?.live === null ? undefined : attribute?.setAt?.parameter) ?? '',
      typeof attribute?.live === 'string' ? attribute.live : JSON.stringify(attribute?.live ?? null),
    ]);
  const values = Object.fromEntries(pairs);
  return pairs.every(
    ([name, value]) => name && !isSecretName(name) && values[name] === value && !value.includes(SENSITIVE),
  )
    ? values
    : undefined;
}

/** Explains why a template that is ahead of live should be deployed. */
export function forUndeployed(findings: Finding[]): string {
  const commits = unique(
    findings.flatMap(({ origin }) =>
      origin && 'commit' in origin ? `${origin.commit.slice(0, 10)} by ${origin.author}` : [],
    ),
  );
  const what = commits.length
    ? `the change was merged (${listSome(commits)})`
    : 'the template or its parameters changed';
  return `${what}, live is as it was before that, and the log shows nobody putting it back`;
}

/** Advice for live values that the pipeline wrote. An override keeps them, so it is not advised if they have a risk. */
export function forPipelineDeployment(findings: Finding[], { mayOverride }: { mayOverride: boolean }): Recommendation {
  const set = mayOverride ? overridesFor(findings) : undefined;
  if (!set) return { path: 'apply-code', why: 'the pipeline last deployed something other than the default branch' };
  return {
    path: 'override',
    why: `the pipeline deployed another value of ${listSome(Object.keys(set))}, and the repository has yet to follow${placesToChange(findings)}`,
    set,
  };
}
