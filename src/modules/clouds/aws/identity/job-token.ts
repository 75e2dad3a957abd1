import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { identityUnknown, messageOf } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { embeddedJson } from '../../../../domain/json.js';
import { MINUTE, SECOND } from '../../../../domain/time.js';
import { fetchWith } from '../../../../infra/http/fetch.js';
import type { Variables } from '../../../../infra/process/environment.js';

/** A job's token lasts five minutes, so this survives three failures in a row. */
const RENEW_EVERY = MINUTE;

export function audienceIn(roleArn: string): string {
  return roleArn.startsWith('arn:aws-cn:') ? 'sts.amazonaws.com.cn' : 'sts.amazonaws.com';
}

/**
 * A private file that holds a current token of a GitHub Actions job for as long as this process lives. AWS's tools cannot
 * ask the job's token service themselves, and each provider that a plan starts reads the file again.
 */
class JobToken {
  private readonly folder = join(tmpdir(), `driftwarden-${randomUUID()}`);
  readonly file = join(this.folder, 'token');
  private renewedAt = 0;
  private renewal: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    readonly url: string,
    readonly audience: string,
    private readonly parent: NodeJS.ProcessEnv,
  ) {}

  async keepFresh(): Promise<void> {
    if (Date.now() - this.renewedAt > 2 * RENEW_EVERY) await this.renew();
    if (this.timer) return;
    // If a renewal fails, the next sign-in tries again and reports why.
    this.timer = setInterval(() => void this.renew().catch(() => undefined), RENEW_EVERY).unref();
    process.once('exit', () => {
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  private renew(): Promise<void> {
    return (this.renewal ??= this.replaceFile().finally(() => (this.renewal = undefined)));
  }

  private async replaceFile(): Promise<void> {
    const token = await this.request();
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(`${this.file}.new`, token, { mode: 0o600 });
    await rename(`${this.file}.new`, this.file);
    this.renewedAt = Date.now();
  }

  private async request(): Promise<string> {
    const failure = (why: string, transient: boolean): Error =>
      identityUnknown('AWS', `the job's token service ${why}`, transient);
    const url = new URL(this.url);
    url.searchParams.set('audience', this.audience);
    const headers = { authorization: `Bearer ${this.parent.ACTIONS_ID_TOKEN_REQUEST_TOKEN ?? ''}` };
    const response = await fetchWith(this.parent)(url, { headers, signal: AbortSignal.timeout(30 * SECOND) }).catch(
      (error: unknown) => {
        throw failure(`could not be reached: ${messageOf(error)}`, true);
      },
    );
    const token = textOf(embeddedJson(await response.text()), 'value');
    if (!response.ok || !token) throw failure(`gave no token, with status ${response.status}`, response.status >= 429);
    return token;
  }
}

/** A job has one token for each audience, whichever environments use it. */
const jobTokens: JobToken[] = [];

/** Names the file for a role's token, if this process runs in a job that may ask for one. It fetches nothing. */
export function jobTokenFile(roleArn: string, parent: NodeJS.ProcessEnv): string | undefined {
  const url = parent.ACTIONS_ID_TOKEN_REQUEST_URL;
  if (!url || !parent.ACTIONS_ID_TOKEN_REQUEST_TOKEN) return undefined;
  const audience = audienceIn(roleArn);
  const known = jobTokens.find((token) => token.url === url && token.audience === audience);
  const token = known ?? new JobToken(url, audience, parent);
  if (!known) jobTokens.push(token);
  return token.file;
}

/** Does nothing for a token file that something else keeps fresh. */
export async function keepJobTokenFresh(variables: Variables): Promise<void> {
  await jobTokens.find(({ file }) => file === variables.AWS_WEB_IDENTITY_TOKEN_FILE)?.keepFresh();
}
