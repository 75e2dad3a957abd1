// Keeps what is typed into a form until it is recorded, across live updates, links, sign-ins and failed submits.
// A form's name is its purpose, and a draft goes back only into a form of the same name. Checkboxes are never kept.
const PREFIX = `draft ${location.pathname} `;
const SENT = 'sent';

const unsent = document.getElementById('unsent');
const restored = new WeakSet();
const cards = new Map();

export const purposeOf = (form) => form.getAttribute('name');
export const formsIn = (root) => [...root.querySelectorAll('form.decision')];

const read = (key) => JSON.parse(sessionStorage.getItem(key));
const textsOf = ({ fields }) => Object.values(fields).filter(({ label, value }) => label && value.trim());

export const isBeingFilledIn = (form) =>
  read(PREFIX + purposeOf(form)) !== null || form.querySelector('[type=checkbox]:checked') !== null;

export function saveField(field) {
  const { form, name, value } = field;
  const key = PREFIX + purposeOf(form);
  const isText = field.matches('textarea, [type=text]:not([name=actor])');
  const label = isText ? field.closest('label').querySelector('span').textContent : undefined;
  const button = form.querySelector('button').textContent.trim();
  sessionStorage.setItem(key, JSON.stringify({ button, fields: { ...read(key)?.fields, [name]: { label, value } } }));
}

export function noteSubmit(form) {
  if (new URL(form.action).pathname === '/auth/sign-out') sessionStorage.clear();
  // The page that sends a form again has no name for it, and leaves the first one in place.
  else if (purposeOf(form)) sessionStorage.setItem(SENT, PREFIX + purposeOf(form));
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function discard(key) {
  sessionStorage.removeItem(key);
  cards.get(key)?.remove();
  cards.delete(key);
}

function unsentCard(key, draft) {
  const rows = textsOf(draft).map(({ label, value }) =>
    element('div', {}, element('dt', {}, label), element('dd', {}, value)),
  );
  return element(
    'section',
    { className: 'card unsent', ariaLabel: 'What you typed' },
    element(
      'header',
      {},
      element('h2', {}, 'What you typed'),
      element('button', { type: 'button', onclick: () => discard(key) }, 'Discard'),
    ),
    element('div', { className: 'body' }, element('dl', { className: 'pairs lines' }, ...rows)),
    element('footer', {}, `This was for “${draft.button}”, and that form is no longer on this page.`),
  );
}

/** Returns whether the form has a place for all of the draft's text. */
function fillIn(form, { fields }) {
  const isNew = !restored.has(form);
  if (isNew) form.closest('details')?.setAttribute('open', '');
  return Object.entries(fields)
    .map(([name, { label, value }]) => {
      const field = form.elements.namedItem(name);
      if (field?.type === 'radio' && isNew) field.checked = field.value === value;
      else if (field && isNew) field.value = value;
      return field !== null || !label || !value.trim();
    })
    .every(Boolean);
}

/** Puts each draft of this page back into its form, or shows it as text if that form has gone. */
export function restoreDrafts() {
  const forms = formsIn(document);
  const isShownByServer = (key) => key === sessionStorage.getItem(SENT) && unsent.childElementCount > cards.size;
  for (const key of Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX))) {
    const draft = read(key);
    const form = forms.find((form) => PREFIX + purposeOf(form) === key);
    if (form && fillIn(form, draft)) {
      cards.get(key)?.remove();
      cards.delete(key);
    } else if (textsOf(draft).length === 0) discard(key);
    else if (!cards.has(key) && !isShownByServer(key)) cards.set(key, unsent.appendChild(unsentCard(key, draft)));
  }
  for (const form of forms) {
    restored.add(form);
    // Otherwise going Back would bring back text that has been recorded.
    form.autocomplete = 'off';
  }
}

export const saysRecorded = (page) => page.querySelector('[data-recorded]') !== null;

export function dropSentDraft() {
  const key = sessionStorage.getItem(SENT);
  formsIn(document)
    .find((form) => PREFIX + purposeOf(form) === key)
    ?.reset();
  discard(key);
  sessionStorage.removeItem(SENT);
}
