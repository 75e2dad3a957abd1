import { commandFailure } from '../../src/modules/engines/terraform/run/failures.js';
import { readJsonOutput, readTextOutput } from '../../src/modules/engines/terraform/run/output.js';

test.each([
  ['at the very start', 'Error: No state\n\nRun init.\n', []],
  ['after other lines', 'Initializing\n\nError: No state\n\nRun init.\n', ['Initializing']],
  ['in a frame', '╷\n│ Error: No state\n│ \n│ Run init.\n╵\n', []],
])('an error %s is a diagnostic', (_, text, lines) => {
  const wanted = { lines, errors: [{ summary: 'No state', detail: 'Run init.' }] };
  expect(readTextOutput(text)).toMatchObject(wanted);
  expect(readJsonOutput('', text)).toMatchObject(wanted);
});

const failureOf = (backend, ...errors) =>
  commandFailure('plan', 'terraform', 1, { lines: [], warnings: [], refreshed: [], errors }, backend);

test.each([
  ['s3', 'operation error S3: PutObject, PreconditionFailed', true],
  ['http', 'HTTP remote state already locked: ID=a1', true],
  ['http', 'HTTP remote state already locked: ID=b2', false],
  ['pg', 'Workspace is already locked: default', false],
  ['remote', 'workspace already locked (lock ID: "acme/prod")', false],
  ['cloud', 'workspace already locked (lock ID: "acme/prod")', false],
])('a lock error of %s keeps "%s", and names a holder only where it describes one', (backend, said, isHolder) => {
  const info = '  ID:        a1\n  Operation: OperationTypePlan\n  Who:       dw@one\n';
  const detail = `Error message: ${said}\nLock Info:\n${info}\n\nTerraform acquires a state lock`;
  const { kind, message, details } = failureOf(backend, { summary: 'Error acquiring the state lock', detail });
  expect([kind, details.diagnostics[0].detail]).toEqual(['lock', said]);
  expect([details.lock?.who === 'dw@one', message.includes('dw@one')]).toEqual([isHolder, isHolder]);
});

test('a provider that was killed is named as the cause, and tried again', () => {
  const cancelled = {
    summary: 'Request cancelled',
    detail: 'The plugin6.(*GRPCProvider).ReadResource request was cancelled.',
  };
  expect(failureOf('local', cancelled)).toMatchObject({
    message: expect.stringContaining("a provider's process ended"),
    details: { transient: true },
  });
});
