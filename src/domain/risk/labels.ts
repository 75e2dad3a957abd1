import { matchesAny, type CloudRules } from '../cloud-rules.js';
import type { AttributeChange, ComparedFinding } from '../findings/finding.js';
import { isObject, mapFields, type Json } from '../json.js';
import { isSame } from './blocks.js';

function withoutDescriptions(value: Json): Json {
  if (Array.isArray(value))
    return value
      .map((item) => JSON.stringify(withoutDescriptions(item)))
      .sort()
      .join();
  return isObject(value)
    ? mapFields(value, (item, key) => (key === 'description' ? null : withoutDescriptions(item)))
    : value;
}

/** Whether only a label, such as a tag or a description, differs on the resource or on one of its rules. */
export function isLabel({ path, live, code, elements }: AttributeChange, rules: CloudRules): boolean {
  const isLabelPath = (place: string): boolean => matchesAny(rules.labelPaths, place);
  if (isLabelPath(path) || (elements.length > 0 && elements.every((element) => isLabelPath(element.path)))) return true;
  const mentionsDescription = elements.some(
    (element) =>
      element.path.endsWith('.description') ||
      [element.live, element.code].some((side) => isObject(side) && 'description' in side),
  );
  // Values that look equal are two different secrets that were both redacted, so they are not a label.
  return mentionsDescription && !isSame(live, code) && isSame(withoutDescriptions(live), withoutDescriptions(code));
}

/** Whether nothing but tags and descriptions differs, which changes nobody's access on any resource. */
export function changesOnlyLabels({ action, cause, attributes }: ComparedFinding, rules: CloudRules): boolean {
  return (
    (action === 'update' || action === 'none') &&
    cause !== 'undeclared' &&
    attributes.length > 0 &&
    attributes.every((attribute) => isLabel(attribute, rules))
  );
}

/** Whether a network rule, a route, an access policy or a role differs, as a resource of its own or inside another. */
export function controlsAccess(finding: ComparedFinding, rules: CloudRules): boolean {
  const { type, attributes } = finding;
  if (matchesAny(rules.accessTypes, type)) return !changesOnlyLabels(finding, rules);
  return attributes.some((attribute) => matchesAny(rules.accessPaths, attribute.path) && !isLabel(attribute, rules));
}
