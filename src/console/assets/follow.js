import { dropSentDraft, formsIn, isBeingFilledIn, purposeOf, restoreDrafts, saysRecorded } from './drafts.js';
import { morph } from './morph.js';

const INTERVALS = { closely: 700, calmly: 2500 };
const TIMEOUT = 15_000;

const live = document.getElementById('live');
const alarm = document.getElementById('alarm');
const notice = document.getElementById('notice');
let hasUnreadNotice = false;
let timer;
let latest = 0;
let heardAt = new Date();

/** Shows or clears the banner. While it says that the page is out of date, nothing on the page is green. */
function setBanner(text, link, href) {
  document.body.classList.toggle('behind', text !== undefined && href !== '#main');
  if (alarm.dataset.text === (text ?? '')) return;
  alarm.dataset.text = text ?? '';
  const links = link ? [Object.assign(document.createElement('a'), { href, textContent: link })] : [];
  alarm.replaceChildren(...(text ? [`${text} `, ...links] : []));
}

alarm.addEventListener('click', ({ target }) => {
  if (target.hash !== '#main') return;
  hasUnreadNotice = false;
  setBanner();
});

async function load(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT) });
  return { response, page: new DOMParser().parseFromString(await response.text(), 'text/html') };
}

/** The part of a case's page that holds its findings and its forms. */
const caseIn = (root) => root.querySelector('[data-seen]');

/** The address of this page with a notice of what has changed between what is shown and `page`. */
function addressOfChanges(page) {
  const url = new URL(location.pathname + location.search, location.href);
  const { digest, seen } = caseIn(live)?.dataset ?? {};
  if (seen) url.searchParams.set('seen', seen);
  if (digest !== caseIn(page)?.dataset.digest) url.searchParams.set('since', digest);
  return url.href;
}

/** An approval is for what the approver read, so new findings do not replace the old while it is still asked for. */
function mustHold(page) {
  const shown = caseIn(live)?.dataset;
  const fresh = caseIn(page)?.dataset;
  return Boolean(shown?.asks) && shown.asks === fresh?.asks && shown.digest !== fresh.digest;
}

/** Whether `page` takes away a form that is being filled in, or changes what a form in sight agrees to. */
function upsetsAForm(page) {
  // A form that is on its way changes the page itself.
  if (live.querySelector('form[method=post][aria-busy]') || isNewlyRecorded(page)) return false;
  const keys = new Map(formsIn(page).map((form) => [purposeOf(form), form.dataset.key]));
  return formsIn(live).some((form) => {
    const key = keys.get(purposeOf(form));
    return key !== form.dataset.key && (isBeingFilledIn(form) || (key !== undefined && form.checkVisibility()));
  });
}

/** If `update` replaces a form with one of the same purpose, the cursor stays where it was. */
function keepingTheCursor(update) {
  const field = document.activeElement;
  const { form, name, selectionStart, selectionEnd } = field;
  update();
  if (!form || field.isConnected) return;
  const heir = formsIn(live).find((other) => purposeOf(other) === purposeOf(form))?.elements[name];
  heir?.focus?.({ preventScroll: true });
  if (typeof selectionStart === 'number') heir?.setSelectionRange(selectionStart, selectionEnd);
}

const isNewlyRecorded = (page) => saysRecorded(page) && !saysRecorded(document);

function show(page, hasNotice) {
  const isHeld = mustHold(page);
  hasUnreadNotice ||= hasNotice;
  if (isNewlyRecorded(page)) dropSentDraft();
  if (isHeld)
    setBanner(
      'A new plan has changed these findings, so an approval from this page is refused.',
      'See what changed',
      addressOfChanges(page),
    );
  else if (hasUnreadNotice) setBanner('This page changed while its form was open.', 'See what changed', '#main');
  else setBanner();
  if (hasNotice) notice.replaceChildren(...page.getElementById('notice').childNodes);
  // Of the notices, only that of a decision which had to wait changes by itself.
  const fate = document.getElementById('fate');
  if (fate && page.getElementById('fate')) morph(fate, page.getElementById('fate'));
  document.title = page.title;
  caseIn(live)?.toggleAttribute('data-held', isHeld);
  morph(document.querySelector('header.top'), page.querySelector('header.top'));
  keepingTheCursor(() => {
    morph(live, page.getElementById('live'));
    restoreDrafts();
  });
}

export async function refresh() {
  clearTimeout(timer);
  const own = ++latest;
  try {
    const plain = await load(location.href);
    const hasNotice = plain.response.ok && !mustHold(plain.page) && upsetsAForm(plain.page);
    const { response, page } = hasNotice ? await load(addressOfChanges(plain.page)) : plain;
    if (own !== latest) return;
    if (response.status === 401)
      setBanner('Your session has ended.', 'Sign in again', location.pathname + location.search);
    else if (response.ok) show(page, hasNotice);
    else setBanner(`This page is no longer up to date. ${page.querySelector('.message p')?.textContent ?? ''}`);
    heardAt = new Date();
  } catch {
    if (own !== latest) return;
    const time = heardAt.toLocaleTimeString();
    setBanner(
      `The console does not answer, so this page is as of ${time}. Check that it is running; this page keeps trying.`,
    );
  }
  follow();
}

/** A page that does not update itself still tries again after a refresh that failed. */
const followingOf = () => live.dataset.follow || (document.body.classList.contains('behind') && 'calmly');

export function follow() {
  const interval = INTERVALS[followingOf()];
  if (interval && !document.hidden) timer = setTimeout(refresh, interval);
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && followingOf()) refresh();
});
