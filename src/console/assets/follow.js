import { morph } from './morph.js';

const INTERVALS = { closely: 700, calmly: 2500 };
const TIMEOUT = 15_000;

const live = document.getElementById('live');
const alarm = document.getElementById('alarm');
let timer;
let latest = 0;
let heardAt = new Date();

/** Shows or clears the banner that says that the page is out of date. While it shows, nothing on the page is green. */
function setBanner(text, link, href) {
  document.body.classList.toggle('behind', text !== undefined);
  if (alarm.dataset.text === (text ?? '')) return;
  alarm.dataset.text = text ?? '';
  const links = link ? [Object.assign(document.createElement('a'), { href, textContent: link })] : [];
  alarm.replaceChildren(...(text ? [`${text} `, ...links] : []));
}

/** If `update` replaces a form, its checkboxes are cleared but its typed text is kept. */
function keepingTypedText(update) {
  const nameOf = (field) => `${field.form.elements.decision.value} ${field.name}`;
  const fields = () => [...live.querySelectorAll('form[method=post] textarea')];
  const words = new Map(fields().flatMap((field) => (field.value ? [[nameOf(field), field.value]] : [])));
  const before = new Set(fields());
  update();
  for (const field of fields()) if (!before.has(field)) field.value = words.get(nameOf(field)) ?? '';
}

function show(page) {
  const fresh = page.getElementById('live');
  const [seen, now] = [live.dataset.digest, fresh.dataset.digest];
  // An approval is for what the approver read, so the findings are never replaced while the form is on the page.
  if (seen && now && seen !== now) {
    setBanner(
      'A new plan has changed these findings, so an approval from this page is refused.',
      'See what changed',
      `?since=${seen}`,
    );
    return;
  }
  setBanner();
  document.title = page.title;
  keepingTypedText(() => morph(live, fresh));
}

export async function refresh() {
  clearTimeout(timer);
  const own = ++latest;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT) });
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    if (own !== latest) return;
    if (response.status === 401)
      setBanner('Your session has ended.', 'Sign in again', location.pathname + location.search);
    else if (response.ok) show(page);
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

export function follow() {
  const interval = INTERVALS[live.dataset.follow];
  if (interval && !document.hidden) timer = setTimeout(refresh, interval);
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && live.dataset.follow) refresh();
});
