import { once } from 'node:events';
import { createServer } from 'node:http';
import { ConsoleClient } from '../../src/cli/remote/console-client.js';
import { RemoteOperations } from '../../src/cli/remote/remote-operations.js';
import { childEnvironment } from '../../src/infra/process/environment.js';
import { waitForCheck } from '../../src/operator/operations.js';
import { driftwarden, fixture, scratchFolder } from '../support/cli.js';

const { folder } = scratchFolder();
const servers = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

/** Stands where a console, or a proxy in front of one, would. It gives each answer once, and then repeats the last. */
async function serve(...answers) {
  const tokens = [];
  const server = createServer((request, response) => {
    tokens.push(request.headers.authorization);
    const [status, body, headers] = answers.length > 1 ? answers.shift() : answers[0];
    const type = typeof body === 'string' ? 'text/html' : 'application/json';
    response.writeHead(status, { 'content-type': type, ...headers }).end(JSON.stringify(body));
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, tokens };
}

const operationsAt = (url, env = {}) =>
  new RemoteOperations(new ConsoleClient(url, { XDG_CONFIG_HOME: folder, ...env }));

test.each([
  ['http://drift.example.com', 'must be an https URL'],
  ['https://ada:hunter2@drift.example.com', "must be the console's address with no path"],
  ['https://drift.example.com/environments/prod', "must be the console's address with no path"],
  ['drift.example.com', "must be the console's address with no path"],
  ['', "must be the console's address with no path"],
])('the server "%s" is refused before any request', (url, message) => {
  expect(() => operationsAt(url)).toThrow(`--server ${message}`);
  expect(() => operationsAt(url)).not.toThrow('hunter2');
});

test('a token goes to its own console, and neither to another nor through a redirect', async () => {
  const other = await serve([200, {}]);
  const own = await serve([307, '', { location: `${other.url}/api/cli/fleet` }]);
  const env = { DRIFTWARDEN_SERVER: `${own.url}/`, DRIFTWARDEN_TOKEN: 'a.b.c\r\n' };
  await expect(operationsAt(own.url, env).fleetStatus()).rejects.toThrow('A redirect is never followed');
  await expect(operationsAt(other.url, env).fleetStatus()).rejects.toThrow('so it is not sent to');
  const client = { issuer: own.url, clientId: 'cli', scope: 'openid', target: {} };
  await new ConsoleClient(own.url, { XDG_CONFIG_HOME: folder }).login.save(client, { access_token: 'saved' });
  await expect(operationsAt(own.url).fleetStatus()).rejects.toThrow('HTTP 307');
  await operationsAt(other.url).fleetStatus();
  expect([own.tokens, other.tokens]).toEqual([['Bearer a.b.c', 'Bearer saved'], [undefined]]);
});

test('a token that no header can hold is not quoted', async () => {
  const { url } = await serve([200, {}]);
  await expect(operationsAt(url, { DRIFTWARDEN_TOKEN: 'a.b\n.c' }).fleetStatus()).rejects.toThrow(
    /^DRIFTWARDEN_TOKEN must hold an access token and nothing else.$/,
  );
});

test('no plan inherits the token, whatever is passed', () => {
  expect(childEnvironment({ DRIFTWARDEN_TOKEN: 'a.b.c', TF_VAR_a: 'b' }, ['*'])).toEqual({ TF_VAR_a: 'b' });
});

test("a proxy's page is not a result, and its time-out leaves a decision in doubt", async () => {
  await expect(operationsAt((await serve([200, 'Sign in'])).url).fleetStatus()).rejects.toThrow('did not answer as');
  const gateway = await serve([504, 'Gateway Timeout']);
  await expect(operationsAt(gateway.url).send('prod', 'resume', { actor: 'ada' })).rejects.toThrow(
    'It is not known whether resume was recorded',
  );
  expect(gateway.tokens).toHaveLength(1);
});

test('a wait outlasts a restart of the console', async () => {
  const { url } = await serve([503, 'not ready'], [200, { finished: { number: 1 } }]);
  const steps = [];
  expect(await waitForCheck(operationsAt(url), 'prod', 1, (step) => steps.push(step))).toEqual({ number: 1 });
  expect(steps).toEqual(['waiting for the console']);
});

test.each([
  [['prune', '--server', 'SERVER'], false, 1, '"prune" cannot work through the console'],
  [['doctor'], true, 1, 'Unset DRIFTWARDEN_SERVER'],
  [['prune', '--config', 'own.yaml'], true, 1, 'own.yaml does not exist'],
  [['status', '--config', 'own.yaml', '--server', 'SERVER'], false, 1, 'either --server or --config'],
  [['login'], false, 1, "Give the console's address"],
  [['inspect', fixture('azure-orphans/plan.json')], true, 2, ''],
])('%j asks no console (with the variable: %s)', async (args, hasVariable, code, message) => {
  const { url, tokens } = await serve([200, {}]);
  const env = { HOME: folder, DRIFTWARDEN_SERVER: hasVariable ? url : '' };
  const result = await driftwarden(
    args.map((word) => word.replace('SERVER', url)),
    { cwd: folder, env },
  );
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
  expect(tokens).toEqual([]);
});
