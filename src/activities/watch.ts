import { Context } from '@temporalio/activity';
import type { Dependencies } from '../services/dependencies.js';
import { listScopes } from '../services/list-scopes.js';
import type { FeedOrder } from '../services/requests.js';
import { listFeeds, pollFeed } from '../services/watch/watch.js';
import { withHeartbeat } from './heartbeat.js';

export interface WatchActivities {
  listFeeds: () => Promise<FeedOrder[]>;
  listScopes: (environments: string[]) => Promise<void>;
  pollFeed: (order: FeedOrder) => Promise<void>;
}

export function watchActivities(dependencies: Dependencies): WatchActivities {
  return {
    listFeeds: () => listFeeds(dependencies, Context.current().info.taskQueue),
    listScopes: (environments) => withHeartbeat('listing', (job) => listScopes(dependencies, environments, job)),
    pollFeed: (order) => withHeartbeat('reading the audit log', (job) => pollFeed(dependencies, order, job)),
  };
}
