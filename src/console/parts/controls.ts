import type { MessageName } from '../../domain/cases/messages.js';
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

/** The form for one decision. After a refusal, it shows again what the user typed. */
export class DecisionForm {
  private readonly typed: URLSearchParams | undefined;

  constructor(
    private readonly visit: Visit,
    private readonly url: string,
    private readonly decision: MessageName,
    typed?: URLSearchParams,
  ) {
    this.typed = typed?.get('decision') === decision ? typed : undefined;
  }

  get wasRefused(): boolean {
    return this.typed !== undefined;
  }

  was(name: string): string | undefined {
    return this.typed?.get(name) ?? undefined;
  }

  line(name: string, need: Need, type = 'text', initial = ''): Html {
    return html`<input
      type="${type}"
      name="${name}"
      value="${this.was(name) ?? initial}"
      maxlength="256"
      autocomplete="off"
      ${NEEDS[need]}
    />`;
  }

  text(name: string, need: Need = 'required', initial = ''): Html {
    // prettier-ignore
    return html`<textarea name="${name}" rows="2" maxlength="2000" ${NEEDS[need]}>${this.was(name) ?? initial}</textarea>`;
  }

  /**
   * `key` must change whenever the meaning of the fields does. While the key stays the same, live updates leave the
   * form alone.
   */
  render(fields: Content, button: string, { kind = '', key = '' } = {}): Html {
    return this.wrap(html`${fields}${this.who()}<button class="${kind}">${button}</button>`, 'decision', key);
  }

  who(): Html {
    const { user } = this.visit;
    return user.via === 'local'
      ? field('Your name', this.line('actor', 'required', 'text', user.name))
      : html`<small>Recorded as ${user.name}</small>`;
  }

  button(content: Content, kind = ''): Html {
    return this.wrap(html`<button class="${kind}">${content}</button>`, 'alone', kind);
  }

  folded(title: string, form: Html): Html {
    return html`<details class="fold" data-key="${title}" ${this.wasRefused && 'open'}>
      <summary>${title}</summary>
      ${form}
    </details>`;
  }

  private wrap(content: Html, kind: string, key: string): Html {
    const { url, decision, visit } = this;
    return html`<form class="${kind}" method="post" action="${url}" data-key="${decision} ${key}">
      ${hidden('csrf', visit.user.csrf)}${hidden('decision', decision)}${content}
    </form>`;
  }
}
