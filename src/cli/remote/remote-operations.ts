import { setTimeout as sleep } from 'node:timers/promises';
import type { Decider } from '../../domain/cases/deciders.js';
import type { Reply } from '../../domain/cases/decisions.js';
import { parseMessage, type MessageName, type Messages } from '../../domain/cases/messages.js';
import type { Values } from '../../domain/cases/overrides.js';
import type { TypedFilter } from '../../domain/cases/selection.js';
import { environmentUrl, withQuery } from '../../domain/console-paths.js';
import { UserError } from '../../domain/errors.js';
import type { Report } from '../../domain/findings/report.js';
import { shellCommand } from '../../domain/text.js';
import { MINUTE } from '../../domain/time.js';
import { isId } from '../../infra/store/layout.js';
import type { ApprovedView, PlanAnswer, PlanQuestion } from '../../operator/approved.js';
import type { Batch, CaseResult } from '../../operator/batch.js';
import type { CaseView } from '../../operator/case-view.js';
import type { CheckProgress, Depth } from '../../operator/check.js';
import type { Inbox } from '../../operator/inbox.js';
import type { Configured, Operations } from '../../operator/operations.js';
import type { ImportPick, PickResult } from '../../operator/picks.js';
import type { RollbackView } from '../../operator/rollback.js';
import type { FleetStatus, OperatorStatus } from '../../operator/status.js';
import type { StoredEvidence } from '../../operator/stored-evidence.js';
import type { UnmanagedView } from '../../operator/unmanaged.js';
import { actorName } from '../options.js';
import { NoAnswer, type ConsoleClient } from './console-client.js';

/** How long a command that waits for a fix lets the console be away, as when it restarts. */
const LONGEST_ABSENCE = 2 * MINUTE;

export interface Me extends Pick<Decider, 'signedIn'> {
  name: string;
  roles: Record<string, string>;
}

/** Works through the console's API, and so with the roles of whoever has signed in. */
export class RemoteOperations implements Operations {
  readonly pollInterval = 500;

  constructor(private readonly console: ConsoleClient) {}

  command(...words: string[]): string {
    return shellCommand('driftwarden', ...words, '--server', this.console.server);
  }

  async actor(stated: string | undefined): Promise<string> {
    const { name, signedIn } = await this.console.request<Me>({ path: '/api/me' });
    if (!signedIn) return actorName({ as: stated });
    if (stated === undefined || stated.trim().toLowerCase() === name.toLowerCase()) return name;
    throw new UserError(
      `You are signed in as ${name}, and cannot act as "${stated}". Leave out --as, and unset DRIFTWARDEN_ACTOR.`,
    );
  }

  environmentName(typed: string): Promise<string> {
    return this.read('name', { environment: typed });
  }

  configured(): Promise<Configured> {
    return this.read('configured');
  }

  fleetStatus(): Promise<FleetStatus> {
    return this.read('fleet');
  }

  status(environment: string): Promise<OperatorStatus> {
    return this.read('status', { environment });
  }

  showCase(environment: string, id: string): Promise<CaseView> {
    return this.read('case', { environment, case: id });
  }

  async isPreparing(environment: string, id: string): Promise<boolean> {
    const deadline = Date.now() + LONGEST_ABSENCE;
    for (;;) {
      try {
        return await this.read('preparing', { environment, case: id });
      } catch (error) {
        if (!(error instanceof NoAnswer) || Date.now() > deadline) throw error;
        await sleep(this.pollInterval);
      }
    }
  }

  rollback(environment: string, id: string): Promise<RollbackView> {
    return this.read('rollback', { environment, case: id });
  }

  approved(environment: string): Promise<ApprovedView> {
    return this.read('approved', { environment });
  }

  matchApproved(environment: string, question: PlanQuestion): Promise<PlanAnswer> {
    const path = `/api/cli/approved?${new URLSearchParams({ environment }).toString()}`;
    return this.console.request({ path, body: JSON.stringify(question) });
  }

  checkProgress(environment: string, number: number, depth: Depth): Promise<CheckProgress> {
    return this.read<CheckProgress>('progress', { environment, number: String(number), depth }).catch(
      (error: unknown) => {
        if (error instanceof NoAnswer) return { step: 'waiting for the console', obstacle: error.message };
        throw error;
      },
    );
  }

  report(environment: string, checkId: string): Promise<Report & { evidence: string }> {
    return this.read('report', { environment, check: checkId });
  }

  async evidence(environment: string, path: string): Promise<StoredEvidence> {
    const found = await this.read<{ names: string[] } | { base64: string }>('evidence', { environment, path });
    return 'names' in found ? found : { content: Buffer.from(found.base64, 'base64'), isRaw: false };
  }

  /** The console checks each value against the template, before anything reaches the workflow. */
  overrideValues(_environment: string, settings: { name: string; value: string }[]): Promise<Values> {
    const values = Object.fromEntries(settings.map(({ name, value }) => [name, value]));
    if (Object.keys(values).length < settings.length) throw new UserError('--set gives one parameter twice.');
    return Promise.resolve(values);
  }

  async send<Name extends MessageName>(environment: string, name: Name, payload: Messages[Name]): Promise<Reply> {
    const parsed = parseMessage(name, JSON.parse(JSON.stringify(payload)));
    if ('problem' in parsed) return { accepted: false, reason: parsed.problem };
    const { case: id, ...fields } = parsed.payload as { case?: string };
    // The id becomes a part of the path, where one such as ".." would name another route.
    if (id !== undefined && !isId(id)) return { accepted: false, reason: `"${id}" is not the id of a case` };
    const path = `/api/environments/${encodeURIComponent(environment)}${id ? `/cases/${id}` : ''}/${name}`;
    return this.console.request<Reply>({ path, body: JSON.stringify(fields) }).catch((error: unknown) => {
      if (!(error instanceof NoAnswer)) throw error;
      throw new UserError(
        `${error.message}\nIt is not known whether ${name} was recorded. See "${this.command('status', environment)}" before you send it again.`,
      );
    });
  }

  inbox(filter: TypedFilter): Promise<Inbox> {
    const query = Object.entries(filter).flatMap(([name, values]) =>
      [values].flat().map((value): [string, string] => [name, String(value)]),
    );
    return this.console.request({ path: `/api/inbox?${new URLSearchParams(query).toString()}` });
  }

  async decideMany({ decision: { name, ...fields }, cases }: Batch): Promise<CaseResult[]> {
    const request = { path: `/api/inbox/${name}`, body: JSON.stringify({ ...fields, cases }) };
    try {
      return (await this.console.request<{ results: CaseResult[] }>(request)).results;
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw error;
      throw new UserError(`${error.message}\nIt is not known which cases were recorded. It is safe to send it again.`);
    }
  }

  unmanaged(environment?: string): Promise<UnmanagedView> {
    return this.console.request({ path: withQuery('/api/unmanaged', { environment }) });
  }

  async requestListing(environments: string[]): Promise<string[]> {
    const request = { path: '/api/unmanaged/listing', body: JSON.stringify({ environments }) };
    return (await this.console.request<{ environments: string[] }>(request)).environments;
  }

  async isListing(environment?: string): Promise<boolean> {
    const path = withQuery('/api/unmanaged/listing', { environment });
    return (await this.console.request<{ isListing: boolean }>({ path })).isListing;
  }

  pickImports(environment: string, pick: ImportPick, actor: string): Promise<PickResult> {
    const request = { path: `/api${environmentUrl(environment)}/picks`, body: JSON.stringify({ ...pick, actor }) };
    return this.console.request<PickResult>(request).catch((error: unknown) => {
      if (!(error instanceof NoAnswer)) throw error;
      throw new UserError(
        `${error.message}\nIt is not known whether the pick was recorded. It is safe to send it again.`,
      );
    });
  }

  private read<T>(view: string, query: Record<string, string> = {}): Promise<T> {
    return this.console.request({ path: `/api/cli/${view}?${new URLSearchParams(query).toString()}` });
  }
}
