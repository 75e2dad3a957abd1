// Azure DevOps serves one repository under several URLs.
import { unescape } from 'node:querystring';
import type { RemoteAddress } from '../../../ports/git-host.js';

const SSH_HOSTS = ['ssh.dev.azure.com', 'vs-ssh.visualstudio.com'];

/** The organization's address and PROJECT/NAME. Undefined if this is no clone URL of Azure Repos. */
export function locate({ origin, hostname, steps }: RemoteAddress): { url: string; repository: string } | undefined {
  if (SSH_HOSTS.includes(hostname)) {
    const [, organization = '', project = '', name] = steps;
    return name ? { url: `https://dev.azure.com/${organization}`, repository: `${project}/${name}` } : undefined;
  }
  const name = steps.at(-1);
  if (!name || !steps.includes('_git')) return undefined;
  const isOldForm = hostname.endsWith('.visualstudio.com');
  const before = steps
    .slice(0, steps.indexOf('_git'))
    .filter((step) => !isOldForm || !/^DefaultCollection$/i.test(step));
  // A URL may leave out a project that has the repository's name. A server is often under /tfs.
  const collectionSteps = isOldForm ? 0 : before[0]?.toLowerCase() === 'tfs' && hostname !== 'dev.azure.com' ? 2 : 1;
  const project = before.length > collectionSteps ? before.pop() : undefined;
  return { url: [origin, ...before.map(encodeURIComponent)].join('/'), repository: `${project ?? name}/${name}` };
}

export function usualPlace(place: string): string {
  const [hostname = '', ...steps] = place.split('/');
  const found = locate({ origin: `https://${hostname}`, hostname, steps: steps.map((step) => unescape(step)) });
  if (!found) return place;
  const organization = found.url.replace(/^https:\/\/(.+)\.visualstudio\.com$/, 'https://dev.azure.com/$1');
  return `${organization.replace('https://', '')}/${found.repository}`;
}
