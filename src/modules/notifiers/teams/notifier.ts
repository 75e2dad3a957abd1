import { UserError } from '../../../domain/errors.js';
import { instant, later, MINUTE, SECOND, type Instant } from '../../../domain/time.js';
import { SecretUrl } from '../../../infra/http/secret-url.js';
import type { Notifier, NotifierContext, SharedMemo } from '../../../ports/notifier.js';
import { writeMessage } from './card.js';

/** A workflow may post 25 cards in five minutes, and answers 202 to those that it then cannot post. */
const MOST_POSTS = 25;
const WINDOW = 5 * MINUTE + 10 * SECOND;

const CONNECTOR_HOSTS = /(?:^|\.)(?:webhook\.office\.com|outlook\.office(?:365)?\.com)$/;

/** Counts a post for all workers, or gives the time at which the limit next allows one. */
async function countPost(shared: SharedMemo): Promise<Instant | undefined> {
  const now = instant(Date.now());
  const turn: { heldUntil?: Instant } = {};
  await shared.update<{ postedAt: Instant[] }>((usage) => {
    const recent = usage?.postedAt.filter((at) => later(at, WINDOW) > now) ?? [];
    const blocking = recent.at(-MOST_POSTS);
    turn.heldUntil = blocking && later(blocking, WINDOW);
    return blocking ? undefined : { postedAt: [...recent, now] };
  });
  return turn.heldUntil;
}

function adviceOn(status: number, urlEnv: string): string {
  if (status === 400) return ' Check that the workflow is turned on.';
  if (status === 401 || status === 403)
    return ` Let "Anyone" trigger the workflow, and put its whole URL in ${urlEnv}, with all that follows the "?".`;
  return status < 500 ? ` Make a new workflow, put its URL in ${urlEnv}, and restart the worker.` : '';
}

/** The webhook of a workflow in Teams. It does not detect a repeat, so a card whose answer is lost is shown twice. */
export function teamsNotifier({ urlEnv }: { urlEnv: string }, { parentEnv }: NotifierContext): Notifier {
  const url = new SecretUrl(urlEnv, parentEnv);
  const refuseConnector = (): void => {
    if (!url.hasHost(CONNECTOR_HOSTS)) return;
    throw new UserError(
      `The URL in ${urlEnv} is that of an Office 365 connector, and those are retired. Use the URL of a workflow from the Workflows app.`,
    );
  };
  return {
    interest: 'news',
    isFeed: true,
    destination: `teams ${urlEnv}`,
    gap: SECOND / 4,
    async send({ notice, link, shared }, signal): ReturnType<Notifier['send']> {
      if (!notice) return {};
      refuseConnector();
      const heldUntil = await countPost(shared);
      if (heldUntil) return { heldUntil };
      const { status } = await url.post(writeMessage(notice, link), {}, signal);
      // A 200 came from some other site, and is not a delivery.
      if (status === 202) return {};
      throw new UserError(`Teams answered ${status} at the URL in ${urlEnv}.${adviceOn(status, urlEnv)}`);
    },
    async examine(_assignees, signal) {
      refuseConnector();
      await url.reach(signal);
      return {
        found: `the host of ${urlEnv} answers; only a card shows that the workflow is on`,
        warnings: url.warnings(),
      };
    },
  };
}
