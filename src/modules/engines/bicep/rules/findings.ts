import { holdsData } from '../../../../domain/estate/contents.js';
import type { Action, AttributeChange, ComparedFinding } from '../../../../domain/findings/finding.js';
import { isObject } from '../../../../domain/json.js';
import type { MarkedFinding } from '../../../../domain/plan/finding-writer.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { summarise } from '../../../../domain/risk/effects.js';
import { Redactor, type KeyedHash } from '../../../../domain/secrets/redactor.js';
import { isExpression, type Delta, type WhatIfChange } from '../../../clouds/azure/what-if.js';
import { CLOUD_RULES } from '../../../clouds/index.js';
import { whatIfEffects } from './effects.js';
import { isMasked } from './not-compared.js';
import type { WhatIfRedactor } from './secrets.js';

function noteOn({ kind, after }: Delta): string | undefined {
  if (kind === 'NoEffect') return 'ARM says that deploying it has no effect';
  if (isExpression(after))
    return "what-if did not evaluate the template's expression, so the live value is judged alone";
  return isMasked(after) ? "ARM masks the template's value, which may be the same" : undefined;
}

/** A what-if has no state, so an attribute has only a live side and a code side. The values are not yet redacted. */
export function toAttribute(delta: Delta): AttributeChange {
  const { path, kind, before: live, after: code } = delta;
  const cause = 'undetermined';
  const sides = {
    ...(kind !== 'Create' && (kind !== 'NoEffect' || live !== null) && { live }),
    ...(kind !== 'Delete' && { code }),
  };
  return { path, cause, state: null, live, code, delta: kind, elements: [{ path, cause, ...sides }] };
}

/** Turns raw changes into findings. Nothing raw passes this point. */
export class WhatIfWriter {
  private readonly ids: Redactor;

  /** Only `certainSecrets` are hidden in an id: a guess, such as a user's name, would rename unrelated resources. */
  constructor(
    private readonly redactor: WhatIfRedactor,
    private readonly keyedHash: KeyedHash,
    certainSecrets: string[],
  ) {
    this.ids = new Redactor(certainSecrets);
  }

  /** A redacted id gets a short hash, so that two such ids still give two addresses. */
  address(id: string): string {
    const shown = this.ids.text(id);
    return shown === id ? id : `${shown} ${this.keyedHash(id.toLowerCase()).slice(0, 6)}`;
  }

  finding(change: WhatIfChange, drifted: Delta[]): MarkedFinding {
    const { id, type, kind } = change;
    const action: Action = kind === 'Create' ? 'create' : kind === 'Delete' ? 'delete' : 'update';
    const destructive = action === 'delete';
    const address = this.address(id);
    const whole = action === 'update' ? null : destructive ? change.before : change.after;
    const values = this.redactor.at(change, '', whole);
    const finding: ComparedFinding = {
      address,
      type,
      action,
      cause: 'undetermined',
      stateless: true,
      overridable: true,
      destructive,
      attributes: drifted.map((delta) => this.attribute(change, delta)),
      follows: [],
      values: isObject(values) ? values : undefined,
      identity: address === id ? { id } : {},
      note: action === 'update' && drifted.length === 0 ? 'what-if says that it would change, and not how' : undefined,
      caller: null,
      untracked: destructive ? null : [],
      holdsData: (destructive && holdsData(type, null, CLOUD_RULES)) || undefined,
      ...summarise(whatIfEffects(change, drifted), this.redactor),
    };
    // ARM gives an id in whatever case it was last written.
    const key = id.toLowerCase();
    const heading = `${key} ${action} ${action === 'create' ? exactText(whole).toLowerCase() : ''}`;
    const texts = drifted.map(({ path, before, after }) => `${key} ${path} ${exactText(before)} ${exactText(after)}`);
    return { finding, marks: [heading, ...texts].map(this.keyedHash) };
  }

  private attribute(change: WhatIfChange, delta: Delta): AttributeChange {
    const { path, before, after } = delta;
    const attribute = toAttribute({
      ...delta,
      path: this.redactor.key(path),
      before: this.redactor.at(change, path, before),
      after: this.redactor.at(change, path, after),
    });
    return { ...attribute, elements: attribute.elements.map((element) => ({ ...element, note: noteOn(delta) })) };
  }
}
