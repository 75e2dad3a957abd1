// The tokens that `driftwarden login` keeps, in one private file for each console.
import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import * as client from 'openid-client';
import { z } from 'zod';
import { describeOAuthError, discover, type CliClient } from '../../console/access/provider.js';
import { UserError } from '../../domain/errors.js';
import { embeddedJson } from '../../domain/json.js';
import { SECOND } from '../../domain/time.js';
import { withLock } from '../../infra/files/locks.js';
import { readIfPresent } from '../../infra/files/read.js';
import type { Fetch } from '../../infra/http/fetch.js';

/** A token is renewed this long before it expires, so that it does not expire on its way. */
const RENEW_BEFORE = 30 * SECOND;

export const CliClientSchema = z.object({
  issuer: z.url(),
  clientId: z.string(),
  scope: z.string(),
  target: z.object({ audience: z.string().optional(), resource: z.string().optional() }),
});

/** The client is kept with the tokens, so that a console cannot later send the refresh token to another provider. */
const Saved = z.object({
  client: CliClientSchema,
  accessToken: z.string(),
  refreshToken: z.string().optional(),
  expiresAt: z.number().optional(),
});
type Saved = z.output<typeof Saved>;

export const connectToProvider = (cliClient: CliClient, fetch: Fetch): Promise<client.Configuration> =>
  discover(cliClient, client.None(), fetch);

function toSaved(cliClient: CliClient, tokens: client.TokenEndpointResponse, earlierRefreshToken?: string): Saved {
  return {
    client: cliClient,
    accessToken: tokens.access_token,
    refreshToken: tokens.refresh_token ?? earlierRefreshToken,
    expiresAt: tokens.expires_in === undefined ? undefined : Date.now() + tokens.expires_in * SECOND,
  };
}

export class SavedLogin {
  private readonly file: string;

  constructor(
    private readonly server: string,
    private readonly fetch: Fetch,
    { XDG_CONFIG_HOME: folder = '' }: NodeJS.ProcessEnv,
  ) {
    const settings = isAbsolute(folder) ? folder : join(homedir(), '.config');
    this.file = join(settings, 'driftwarden', 'logins', `${encodeURIComponent(server)}.json`);
  }

  save(cliClient: CliClient, tokens: client.TokenEndpointResponse): Promise<void> {
    return this.exclusively(() => this.write(toSaved(cliClient, tokens)));
  }

  /** The access token, renewed if it is about to expire or is the one that the console has `refused`. */
  async accessToken(refused?: string): Promise<string | undefined> {
    const needsRenewing = ({ accessToken, refreshToken, expiresAt = Infinity }: Saved): boolean =>
      refreshToken !== undefined && (accessToken === refused || expiresAt - RENEW_BEFORE < Date.now());
    const seen = await this.read();
    if (!seen || !needsRenewing(seen)) return seen?.accessToken;
    // A provider ends the sign-in if a refresh token is used twice, so commands take turns and read the file again.
    return this.exclusively(async () => {
      const saved = await this.read();
      return saved?.accessToken === seen.accessToken ? this.renew(saved) : saved?.accessToken;
    });
  }

  /** Deletes the tokens, and asks the provider to revoke the refresh token. `problem` says why it has not. */
  remove(): Promise<{ wasSignedIn: boolean; problem: string | null }> {
    return this.exclusively(async () => {
      const saved = await this.read().catch(() => undefined);
      await rm(this.file, { force: true });
      const problem = saved ? await this.revoke(saved).then(() => null, describeOAuthError) : null;
      return { wasSignedIn: saved !== undefined, problem };
    });
  }

  private async revoke({ client: cliClient, refreshToken }: Saved): Promise<void> {
    if (refreshToken === undefined) return;
    const provider = await connectToProvider(cliClient, this.fetch);
    if (!provider.serverMetadata().revocation_endpoint) throw new UserError('it has no endpoint for that');
    await client.tokenRevocation(provider, refreshToken, { token_type_hint: 'refresh_token' });
  }

  private async renew({ client: cliClient, refreshToken = '' }: Saved): Promise<string> {
    const tokens = await connectToProvider(cliClient, this.fetch)
      .then((provider) => client.refreshTokenGrant(provider, refreshToken, cliClient.target))
      .catch((error: unknown) => {
        // The cause is left out, because it can hold the provider's answer with its tokens.
        throw new UserError(
          `Your sign-in could not be renewed at ${cliClient.issuer}: ${describeOAuthError(error)}. ${this.signInAgain()}`,
        );
      });
    await this.write(toSaved(cliClient, tokens, refreshToken));
    return tokens.access_token;
  }

  private signInAgain(): string {
    return `Sign in again with: driftwarden login --server ${this.server}`;
  }

  private async read(): Promise<Saved | undefined> {
    const text = (await readIfPresent(this.file))?.toString();
    if (text === undefined) return undefined;
    const { data } = Saved.safeParse(embeddedJson(text));
    if (data) return data;
    throw new UserError(`${this.file} is damaged. ${this.signInAgain()}`);
  }

  private async write(saved: Saved): Promise<void> {
    const draft = `${this.file}.${randomUUID()}`;
    await writeFile(draft, JSON.stringify(saved), { mode: 0o600, flag: 'wx' });
    await rename(draft, this.file);
  }

  private async exclusively<T>(work: () => Promise<T>): Promise<T> {
    await mkdir(dirname(this.file), { recursive: true, mode: 0o700 });
    return withLock(this.file, undefined, work);
  }
}
