import type { Config } from '../../config/schema.js';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import type { Checkout } from '../../infra/git/checkout.js';
import type { Head } from '../../infra/git/remote.js';
import type { Store } from '../../infra/store/store.js';
import type { Cloud } from '../../ports/cloud.js';
import type { EngineSession } from '../../ports/engine-session.js';
import type { Environment } from '../../ports/environment.js';
import type { PreparedRoot } from '../../ports/root.js';
import type { Job } from '../job.js';
import type { CheckOrder } from '../requests.js';

/** What it takes to enrich the findings of one plan, in a check or in a preview. */
export interface EnrichmentContext extends Job {
  config: Config;
  environment: Environment;
  store: Store;
  keyedHash: KeyedHash;
  /** Every cloud, whether or not the root uses it. */
  clouds: Cloud[];
  checkout: Checkout;
  head: Head;
  root: PreparedRoot;
}

/** What each part of a check works with, once the plan has been made. */
export interface CheckContext extends EnrichmentContext {
  order: CheckOrder;
  session: EngineSession;
  /** A digest of the code and the variables that were planned. */
  inputs: string;
}
