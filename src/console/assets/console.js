// Every page works without this script. It adds live updates, drafts, instant filters and keyboard shortcuts.
import { dropSentDraft, noteSubmit, restoreDrafts, saveField, saysRecorded } from './drafts.js';
import { follow, refresh } from './follow.js';

const TYPING_PAUSE = 150;
const COPIED_FOR = 1500;

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

// These parameters trigger a one-off message, which a reload or a shared link should not repeat.
const address = new URL(location.href);
// A page that is gone back to says nothing of the form that was sent from it.
const isAnswer = performance.getEntriesByType('navigation')[0]?.type !== 'back_forward';
if (isAnswer && (address.searchParams.has('done') || saysRecorded(document))) dropSentDraft();
for (const name of ['done', 'since', 'seen']) address.searchParams.delete(name);
history.replaceState(null, '', address);

on('click', '#theme', () => {
  const root = document.documentElement;
  const isDark = window.getComputedStyle(root).getPropertyValue('--theme').trim() === 'dark';
  root.dataset.theme = isDark ? 'light' : 'dark';
  localStorage.setItem('theme', root.dataset.theme);
});

on('click', '[data-copy]', async (button) => {
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.classList.add('copied');
  setTimeout(() => button.classList.remove('copied'), COPIED_FOR);
});

let typing;
on('input', 'form[data-instant]', (form) => {
  clearTimeout(typing);
  typing = setTimeout(async () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, '', query.size ? `?${query}` : location.pathname);
    form.setAttribute('aria-busy', 'true');
    await refresh();
    form.removeAttribute('aria-busy');
  }, TYPING_PAUSE);
});

on('click', 'form.decision button', ({ form }) => {
  for (const field of form.querySelectorAll('[data-required]'))
    field.required = field.closest('.path').querySelector('[name=path]').checked;
});

on('input', 'form.decision :is(input:not([type=checkbox]), textarea, select)', saveField);

on('submit', 'form[method=post]', (form, event) => {
  noteSubmit(form);
  if (form.hasAttribute('aria-busy')) event.preventDefault();
  form.setAttribute('aria-busy', 'true');
});
// The back button brings a page back as it was left.
window.addEventListener('pageshow', () => {
  for (const form of document.querySelectorAll('[aria-busy]')) form.removeAttribute('aria-busy');
});

function step(by) {
  const links = [...document.querySelectorAll('.main-link')];
  const at = links.findIndex((link) => link.closest('tr').contains(document.activeElement));
  links[at < 0 ? 0 : at + by]?.focus();
}

const KEYS = {
  '/': () => document.querySelector('input[type=search]')?.focus(),
  j: () => step(1),
  k: () => step(-1),
};

document.addEventListener('keydown', (event) => {
  const isTyping = event.target.closest('input, textarea, select');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

restoreDrafts();
follow();
