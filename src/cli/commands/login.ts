import * as client from 'openid-client';
import { z } from 'zod';
import { describeOAuthError, type CliClient } from '../../console/access/provider.js';
import { messageOf, UserError } from '../../domain/errors.js';
import { plural } from '../../domain/text.js';
import { print, writeLines, type CommonOptions } from '../output.js';
import { ConsoleClient } from '../remote/console-client.js';
import { CliClientSchema, connectToProvider } from '../remote/logins.js';
import type { Me } from '../remote/remote-operations.js';

const Offer = z.object({ client: CliClientSchema.nullable() });

function consoleIn({ server }: CommonOptions): ConsoleClient {
  if (server === undefined) throw new UserError("Give the console's address with --server, or in DRIFTWARDEN_SERVER.");
  return new ConsoleClient(server, process.env);
}

async function signInByDeviceCode(site: ConsoleClient, cliClient: CliClient): Promise<client.TokenEndpointResponse> {
  const { issuer, clientId, scope, target } = cliClient;
  const provider = await connectToProvider(cliClient, site.fetch);
  if (!provider.serverMetadata().device_authorization_endpoint)
    throw new UserError('it offers no sign-in by device code');
  const started = await client.initiateDeviceAuthorization(provider, { scope, ...target });
  // The console chooses what is asked for, so the user is shown that before they agree to it.
  const asked = { issuer, clientId, wanted: [scope, ...new Set(Object.values(target))].join(' ') };
  const prompt = {
    ...asked,
    url: started.verification_uri_complete ?? started.verification_uri,
    code: started.user_code,
  };
  writeLines(process.stderr, prompt, (shown, paint) => [
    `${site.server} signs you in at ${shown.issuer}, as the client ${shown.clientId}, for: ${shown.wanted}`,
    `Open ${paint('cyan', shown.url)} in a browser, and confirm the code ${paint('bold', shown.code)}`,
  ]);
  return client.pollDeviceAuthorizationGrant(provider, started, target);
}

function describeRoles(roles: Me['roles']): string {
  const all = Object.values(roles);
  if (all.length === 0) return 'You have no role in any environment. Check that your access token has your groups.';
  return `You may see ${plural(all.length, 'environment')}, and decide in ${all.filter((role) => role === 'approver').length}.`;
}

export async function loginCommand(options: CommonOptions): Promise<void> {
  const site = consoleIn(options);
  const { server } = site;
  const offer = Offer.safeParse(
    await site.requestWith(undefined, { path: '/api/login' }, 'The console is too old for "driftwarden login".'),
  );
  if (!offer.success) throw new UserError(`${server} did not answer as a driftwarden console does.`);
  const cliClient = offer.data.client;
  if (!cliClient) {
    print(options, { server, signedIn: null }, () => [`${server} asks nobody to sign in, so you can use it as it is.`]);
    return;
  }
  const tokens = await signInByDeviceCode(site, cliClient).catch((error: unknown) => {
    // The cause is left out, because it can hold the provider's answer with its tokens.
    throw new UserError(`The sign-in at ${cliClient.issuer} failed: ${describeOAuthError(error)}.`);
  });
  const advice = 'The provider has to give this client a JWT access token for console.oidc.audience.';
  const request = <T>(path: string, body?: string): Promise<T> =>
    site.requestWith<T>(tokens.access_token, { path, body, type: 'application/jwt' }, advice);
  const problem = tokens.id_token
    ? await request('/api/login', tokens.id_token).then(() => '', messageOf)
    : 'The provider gave no ID token.';
  const { name, signedIn, roles } = await request<Me>('/api/me');
  await site.login.save(cliClient, tokens);
  const warnings = [
    ...(signedIn?.isPerson
      ? []
      : [`Your token does not count as a person's, so it cannot approve a destroy. ${problem}`]),
    ...(tokens.refresh_token
      ? []
      : ['The provider gave no refresh token, so this sign-in ends with its access token.']),
    ...(process.env.DRIFTWARDEN_TOKEN?.trim()
      ? ['DRIFTWARDEN_TOKEN is set, and is used in place of this sign-in.']
      : []),
  ];
  print(options, { server, name, signedIn, roles, warnings }, (result, paint) => [
    paint('green', `Signed in to ${server} as ${result.name}.`),
    describeRoles(roles),
    ...result.warnings.map((warning) => paint('yellow', `Warning: ${warning}`)),
  ]);
}

export async function logoutCommand(options: CommonOptions): Promise<void> {
  const { server, login } = consoleIn(options);
  print(options, { server, ...(await login.remove()) }, ({ wasSignedIn, problem }, paint) => [
    wasSignedIn ? `Signed out of ${server}.` : `You were not signed in to ${server}.`,
    ...(problem
      ? [paint('yellow', `Warning: The tokens are deleted, but the provider did not revoke them: ${problem}.`)]
      : []),
  ]);
}
