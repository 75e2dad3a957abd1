// A work item's text is HTML. Markdown is a choice only on newer servers, and the SDK cannot ask for it in a comment.
// The server cleans the HTML that it is given and may drop comments, so markers are written as small print.
import MarkdownIt from 'markdown-it';
import type { StoredText } from '../../../ports/git-host-api.js';

const HIDDEN_MARKER = /^<!-- (driftwarden:\w+ [\da-f]{24}) -->$/gm;
const SMALL_PRINT = />\s*(driftwarden:\w+ [\da-f]{24})\s*(?=<)/g;

const renderer = new MarkdownIt({ html: true, linkify: true });
const { escapeHtml, unescapeAll } = renderer.utils;
renderer.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
renderer.renderer.rules.html_inline = (tokens, index) => escapeHtml(tokens[index]?.content ?? '');
// A report's only HTML is its folded sections, which a work item cannot have.
renderer.renderer.rules.html_block = (tokens, index) => {
  const block = tokens[index]?.content.trim() ?? '';
  const title = /^<details><summary>(.*)<\/summary>$/.exec(block)?.[1];
  if (title !== undefined) return `<h4>${escapeHtml(title)}</h4>\n`;
  return block === '</details>' ? '' : `<p>${escapeHtml(block)}</p>\n`;
};

export function toHtml(markdown: string): string {
  const markers = [...markdown.matchAll(HIDDEN_MARKER)].map(([, marker = '']) => `<p><small>${marker}</small></p>`);
  return renderer.render(markdown.replace(HIDDEN_MARKER, '')) + markers.join('');
}

/** What a reader sees, without white space, so that the server's own tags and escapes make no difference. */
const wordsIn = (html: string): string =>
  unescapeAll(html.replace(/<[^>]*>/g, '').replaceAll('\\', '&#92;')).replace(/\s/g, '');

export function fromHtml(html = ''): StoredText {
  // The small print is at the end, so that nothing in the text before it can pass for a marker.
  const end = /(?:<[^>]*>|\s|driftwarden:\w+ [\da-f]{24})*$/.exec(html.slice(-1000))?.[0] ?? '';
  return {
    body: [...end.matchAll(SMALL_PRINT)].map(([, marker = '']) => `<!-- ${marker} -->`).join('\n'),
    shows: (markdown) => wordsIn(toHtml(markdown)) === wordsIn(html),
  };
}
