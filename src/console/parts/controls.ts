import { randomUUID } from 'node:crypto';
import type { MessageName } from '../../domain/cases/messages.js';
import type { Typed } from '../forms.js';
import type { Visit } from '../visit.js';
import { html, type Content, type Html } from './html.js';

export const hidden = (name: string, value: string | number): Html =>
  html`<input type="hidden" name="${name}" value="${value}" />`;

export function select(name: string, label: string, options: [value: string, text: string][], chosen = ''): Html {
  const each = options.map(
    ([value, text]) => html`<option value="${value}" ${value === chosen && 'selected'}>${text}</option>`,
  );
  return html`<select name="${name}" aria-label="${label}">
    ${each}
  </select>`;
}

export function field(label: string, control: Html, hint?: Content): Html {
  return html`<label class="field"><span>${label}</span>${control}${hint && html`<small>${hint}</small>`}</label>`;
}

/** `chosen` means required only while the field's path is selected. The page's script enforces that. */
type Need = 'required' | 'chosen' | 'optional';

const NEEDS: Record<Need, Content> = { required: 'required', chosen: 'data-required', optional: false };

/** A checkbox that is never ticked in advance, even after a refusal, because what it agrees to may have changed. */
export function consent(name: string, value: string | number, text: Content, need: Need = 'required'): Html {
  return html`<label class="consent"
    ><input type="checkbox" name="${name}" value="${value}" ${NEEDS[need]} /><span>${text}</span></label
  >`;
}

/** Going Back fetches a page anew, so a second copy of one of these is known only by its words. */
const KNOWN_BY_THEIR_WORDS: MessageName[] = ['note', 'reject'];

/**
 * The form for one decision. After a refusal, it shows again what the user typed. `purpose` tells apart forms of one
 * decision that do different things, and text never passes from one purpose to another.
 */
export class DecisionForm {
  private readonly typed: Typed | undefined;

  constructor(
    private readonly visit: Visit,
    private readonly url: string,
    private readonly decision: MessageName,
    private readonly purpose: string = decision,
  ) {
    this.typed = visit.typed?.isFor(decision, purpose) ? visit.typed : undefined;
  }

  get wasRefused(): boolean {
    return this.typed !== undefined;
  }

  was(name: string): string | undefined {
    return this.typed?.take(name);
  }

  line(name: string, need: Need, type = 'text', initial = ''): Html {
    return html`<input
      type="${type}"
      name="${name}"
      value="${this.was(name) ?? initial}"
      maxlength="256"
      ${NEEDS[need]}
    />`;
  }

  text(name: string, need: Need = 'required', initial = ''): Html {
    // prettier-ignore
    return html`<textarea name="${name}" rows="2" maxlength="2000" ${NEEDS[need]}>${this.was(name) ?? initial}</textarea>`;
  }

  /**
   * `key` must change whenever what the form agrees to does. While the key stays the same, live updates leave the form
   * alone.
   */
  render(fields: Content, button: string, { kind = '', key = '' } = {}): Html {
    const once = hidden('once', KNOWN_BY_THEIR_WORDS.includes(this.decision) ? '' : randomUUID());
    return this.wrap(html`${once}${fields}${this.who()}<button class="${kind}">${button}</button>`, 'decision', key);
  }

  who(): Html {
    const { user } = this.visit;
    return user.via === 'local'
      ? field('Your name', this.line('actor', 'required', 'text', user.typedName))
      : html`<small>Recorded as ${user.name}</small>`;
  }

  /** Asking for a check decides nothing, so only a resume asks for a name. */
  button(content: Content, kind = ''): Html {
    const name = this.decision === 'resume' && this.visit.user.via === 'local' && this.who();
    return this.wrap(html`${name}<button class="${kind}">${content}</button>`, 'alone', kind);
  }

  folded(title: string, form: Html): Html {
    return html`<details class="fold" data-key="${title}" ${this.wasRefused && 'open'}>
      <summary>${title}</summary>
      ${form}
    </details>`;
  }

  private wrap(content: Html, kind: string, key: string): Html {
    const { url, decision, purpose, visit } = this;
    // Going Back, a browser refills a form that it knows by its name, or by the names of its first fields.
    return html`<form class="${kind}" method="post" action="${url}" name="${purpose}" data-key="${purpose} ${key}">
      ${hidden(`for ${purpose}`, '')}${hidden('purpose', purpose)}${hidden('decision', decision)}
      ${hidden('csrf', visit.user.csrf)}${content}
    </form>`;
  }
}
