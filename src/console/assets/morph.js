/** A form with the token of an earlier session is not the same form. */
const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ''} ${node.elements?.csrf?.value ?? ''}`;

/** A form is replaced only when its key changes, so nothing shifts under a ticked box or a half-typed reason. */
const isLeftAlone = (node) => node.matches('[data-held], form[method=post], input:not([type=hidden]), select');

function copyAttributes(old, fresh) {
  // The reader decides which sections are open, so that attribute is never copied.
  const isOwn = (name) => name === 'open';
  for (const { name } of [...old.attributes]) if (!isOwn(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (!isOwn(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
}

/** Makes `old` like `fresh` and touches only what differs, so that focus, selection and scrolling stay. */
export function morph(old, fresh) {
  if (!old.attributes) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isLeftAlone(old)) return;
  copyAttributes(old, fresh);
  const unused = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((node) => keyOf(node) === keyOf(child));
    if (at < 0) return child;
    const [match] = unused.splice(at, 1);
    morph(match, child);
    return match;
  });
  for (const node of unused) node.remove();
  // Moving an element would take away its focus, so text nodes are moved instead.
  let next = old.firstChild;
  for (const node of wanted) {
    while (node.attributes && node.parentNode === old && next !== node && !next.attributes) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}
