import { listFeeds, pollFeed } from './activities.js';

/** One poll of every account's and subscription's log. The cursors are in the store, so the next one goes on from them. */
export async function driftWatch(): Promise<void> {
  const polls = (await listFeeds()).map((feed) => pollFeed(feed));
  // One log's failure must not cancel the others' polls.
  await Promise.allSettled(polls);
  await Promise.all(polls);
}
