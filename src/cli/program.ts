import { Command, Option } from 'commander';
import { UserError } from '../domain/errors.js';
import { packageVersion } from '../infra/files/paths.js';

const CODES = '0 if the result is clean, 2 if there is drift, and 1 if the result is unknown';
const VERDICT_CODES = `It exits ${CODES}.`;
const WAIT_CODES = `With --wait, it exits ${CODES}.`;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The commands that work through a console, and those that read nothing but the files that they are given. */
const TAKE_SERVER = [
  ...['login', 'logout', 'check', 'verify', 'status', 'inbox', 'show', 'rollback', 'evidence', 'unmanaged'],
  ...['approve', 'reject', 'assign', 'note', 'accept', 'pause', 'resume', 'inspect', 'guard', 'approved'],
];

/** The console that a command works through. `--config` sets aside the one in the environment. */
function serverFor(command: Command, configGiven: boolean): string | undefined {
  const { server: flag } = command.optsWithGlobals<{ server?: string }>();
  if (flag !== undefined && configGiven) throw new UserError('Give either --server or --config, not both.');
  const variable = configGiven || !process.env.DRIFTWARDEN_SERVER?.trim() ? undefined : process.env.DRIFTWARDEN_SERVER;
  const server = flag ?? variable;
  if (server === undefined || TAKE_SERVER.includes(command.name())) return server;
  throw new UserError(
    `"${command.name()}" cannot work through the console: it needs the configuration, and runs on this machine. ${flag === undefined ? 'Unset DRIFTWARDEN_SERVER, or give --config' : 'Leave out --server'}.`,
  );
}

/** Each command's module is loaded only when it runs, so `--help` and `inspect` never load Temporal or a cloud SDK. */
function lazily<Module>(load: () => Promise<Module>): (name: keyof Module) => (...args: unknown[]) => Promise<void> {
  return (name) =>
    async (...args) => {
      const command = args.at(-1) as Command;
      const configGiven = command.getOptionValueSourceWithGlobals('config') !== 'default';
      const server = serverFor(command, configGiven);
      const action = (await load())[name] as (...given: unknown[]) => Promise<void>;
      await action(...args.slice(0, -2), {
        ...command.optsWithGlobals(),
        configGiven,
        server,
      });
    };
}

/** An argument's name means the same in every command. */
const ARGUMENTS: Record<string, string> = {
  environment: "an environment's name in the configuration",
  case: 'the id of a case, as "status" shows it',
  file: 'the JSON file to read, or - for standard input',
  folder: 'the repository to search (default: the current folder)',
  owner: 'the person or team that takes over the case',
  text: 'the text of the note',
  path: "a file or folder, relative to the environment's folder in the store",
};

const TERMS = `
Terms:
  environment  One root module and its state, or one Bicep deployment
  check        One plan of an environment, compared with its code
  case         Findings that share a cause, with one owner and one fix
  path         A way to resolve a case, such as revert-live or update-code
  reconcile    The work from an environment's first case until a plan ends it
  store        The folder or bucket that keeps reports, plans and decisions`;

function define(program: Command, usage: string, summary: string, more = ''): Command {
  const command = program
    .command(usage)
    .summary(summary)
    .description(`${summary}. ${more}`.trim())
    .option('--json', 'print only JSON on standard output');
  for (const argument of command.registeredArguments) argument.description = ARGUMENTS[argument.name()] ?? '';
  return command;
}

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

function addFilters(command: Command): Command {
  const many = (flags: string, description: string): Command => command.option(flags, description, collect);
  command.optionsGroup('Select cases (* matches any text; repeat a filter for any of several values):');
  many('--env <name>', 'in these environments, such as "prod-*"');
  many('--by <caller>', 'changed by this caller, by the audit log');
  command.option('--since <when>', 'changed in the last 2h, say, or since a time such as 2030-01-31T09:00Z');
  command.option('--until <when>', 'changed no later than this');
  many('--attribute <path>', 'this attribute differs');
  many('--tag <key>', 'this tag or label differs');
  many('--type <type>', 'resources of this type');
  many('--address <address>', 'this resource, or those in this module');
  many('--owner <name>', 'owned by this person or team');
  many('--kind <kind>', 'live, code, orphan, unmanaged or failing');
  many('--risk <kind>', 'high, medium, none or any; or a kind of risk, such as exposure');
  many('--recommended <path>', 'this path is recommended; or none');
  return command
    .option('--partly', 'also the cases that hold other changes besides those that match')
    .option('--open', 'also the open cases that wait for something other than an approval');
}

/** Lets a decision take a selection in place of one case. */
function addSelection(command: Command): Command {
  return addFilters(command)
    .option('--all', 'every case that waits for an approval')
    .option('--selection <file>', 'exactly the cases that "inbox --json" printed; - is standard input');
}

const SELECTING =
  'With filters in place of a case, it lists the cases and asks; a script gives --selection. It then exits 2 if any case is refused.';

function addSetUp(program: Command): void {
  const setUp = lazily(() => import('./commands/set-up.js'));
  const serve = lazily(() => import('./commands/serve.js'));
  program.commandsGroup('Set up and run:');
  define(program, 'init [folder]', 'Find the root modules in a repository and write a configuration')
    .option('--owner <name>', 'who owns the environments (default: as CODEOWNERS says, or else you)')
    .option('--force', 'replace an existing configuration')
    .action(setUp('initCommand'));
  define(
    program,
    'doctor [environment]',
    'Check the tools, repository, backend, identity and audit log access',
    "It runs the engine's init, and names the configuration key that mends each failure.",
  )
    .option('--plan', "also run each environment's plan, as a check does")
    .action(setUp('doctorCommand'));
  define(
    program,
    'policy <environment>',
    'Print the least rights that the plan identity needs, as Terraform',
    'It reads only the code, so it works before the identity exists. With --json, it prints the policy documents too.',
  ).action(setUp('policyCommand'));
  const queue = ['--queue <name>', 'the Temporal task queue to poll; may be repeated', collect] as const;
  const newStore = [
    '--new-store',
    "start with a different or emptied store, and give up the earlier store's records",
  ] as const;
  const logs = 'With --json, log lines are JSON.';
  const port = ['--port <number>', "the console's port (default: 7470, or any free port if that is taken)"] as const;
  const host = [
    '--host <address>',
    'the address that the console listens on; any but loopback needs sign-in (console.oidc)',
    '127.0.0.1',
  ] as const;
  define(
    program,
    'up',
    'Run the worker, the schedules and the web console in one process',
    `It starts a local Temporal server if none is configured, and keeps its data in .driftwarden/ beside the configuration. ${logs}`,
  )
    .option(...port)
    .option(...host)
    .option(...queue)
    .option(...newStore)
    .action(serve('upCommand'));
  define(
    program,
    'worker',
    'Run the worker and schedules against your own Temporal server',
    `TEMPORAL_ADDRESS or a Temporal profile says where the server is. ${logs}`,
  )
    .option('--port <number>', 'serve /healthz on this port')
    .option('--host <address>', 'the address to serve /healthz on', '127.0.0.1')
    .option(...queue)
    .option(...newStore)
    .action(serve('workerCommand'));
  define(program, 'console', 'Serve the web console, its API and metrics', `A worker has to run separately. ${logs}`)
    .option(...port)
    .option(...host)
    .action(lazily(() => import('./commands/console.js'))('consoleCommand'));
}

function addSignIn(program: Command): void {
  const login = lazily(() => import('./commands/login.js'));
  program.commandsGroup('Work through a console:');
  define(
    program,
    'login',
    'Sign in to the console in --server, with a code that you confirm in a browser',
    'The tokens are kept in a private file, and renewed as needed. A pipeline sets DRIFTWARDEN_TOKEN instead.',
  )
    .addHelpText('after', examples('export DRIFTWARDEN_SERVER=https://drift.example.com', 'driftwarden login'))
    .action(login('loginCommand'));
  define(program, 'logout', 'Sign out of the console in --server, and delete its tokens').action(
    login('logoutCommand'),
  );
}

function addExamining(program: Command): void {
  const check = lazily(() => import('./commands/check.js'));
  const look = lazily(() => import('./commands/look.js'));
  const wait = ['--wait', 'wait for the plan, and print its report'] as const;
  const inventory = [
    '--inventory <file>',
    'the output of "az resource list", to find what else a destroy would delete',
  ] as const;
  const set = ['--set <name=value>', 'override a Bicep parameter for this run; may be repeated', collect] as const;
  const why = ['--reason <text>', 'the reason for --set'] as const;
  const who = ['--as <who>', 'who asks for --set (default: your user name)'] as const;
  program.commandsGroup('Find and examine drift:');
  define(program, 'check [environment]', 'Check for drift now, without waiting for the schedule', WAIT_CODES)
    .option('--all', 'check every environment; --wait then prints progress and a summary')
    .option(...wait)
    .option(...set)
    .option(...why)
    .option(...who)
    .action(check('checkCommand'));
  define(
    program,
    'verify <environment>',
    'Run the verification plan now, after a revert or an apply',
    `${WAIT_CODES} A clean plan alone does not verify a fix, so look for "verified" in the phase that it prints.`,
  )
    .option(...wait)
    .action(check('verifyCommand'));
  define(
    program,
    'preview <environment>',
    'Compare a branch with what is live, and comment on its pull request',
    `It runs the branch's code with the environment's plan identity. It needs no Temporal server, and opens no case. ${VERDICT_CODES}`,
  )
    .option('--ref <ref>', 'a branch, a tag, or the commit that a branch or tag points to (default: the head of --pr)')
    .option(
      '--pr <number>',
      "the pull or merge request to comment on; later runs update the same comment (default without --ref: the CI job's)",
    )
    .option(
      '--allow-fork',
      "plan a fork's pull request; --ref must then be the full hash of the commit that you reviewed",
    )
    .option(...set)
    .option(...why)
    .option(...who)
    .addHelpText('after', examples('driftwarden preview prod --ref open-port --pr 42'))
    .action(lazily(() => import('./commands/preview.js'))('previewCommand'));
  define(program, 'status [environment]', "Show each environment's open cases, and what they are waiting for")
    .option('--stuck', 'show only the environments that need a person to act')
    .action(look('statusCommand'));
  addFilters(
    define(
      program,
      'inbox',
      'List the cases that wait for an approval, in all environments, with what changed in each',
      'With --json, it prints a selection for approve, reject or assign.',
    ).addOption(
      new Option('--group <by>', 'how to group the cases')
        .choices(['caller', 'change', 'path', 'environment', 'owner'])
        .default('caller'),
    ),
  )
    .addHelpText(
      'after',
      examples('driftwarden inbox --by pat --since 2h', 'driftwarden inbox --tag CostCenter --json > seen.json'),
    )
    .action(lazily(() => import('./commands/inbox.js'))('inboxCommand'));
  define(
    program,
    'unmanaged [environment]',
    'List what exists in scope and is in no state, with the share that is under code',
    "A worker reads the clouds' inventories, unless it did in the last hour. It opens no case until you pick something. It exits 0 if nothing is unmanaged, 2 if something is, and 1 if anything was not checked.",
  )
    .addOption(new Option('--refresh', 'list again, however recent the last listing is').conflicts('stored'))
    .option('--stored', 'show the last listing, however old it is')
    .option('--all', 'print every resource, those that are set apart too')
    .addOption(
      new Option('--import <id>', 'pick this resource, so that a case opens to import it; may be repeated')
        .argParser(collect)
        .conflicts(['withdraw', 'refresh']),
    )
    .option('--withdraw <id>', 'take back the pick of this resource; may be repeated', collect)
    .option('--as <who>', 'who picks (default: your user name)')
    .option('--wait', 'after a pick, wait for the check that opens the case')
    .addHelpText('after', examples('driftwarden unmanaged', 'driftwarden unmanaged prod --import vpc-0a1b2c3d --wait'))
    .action(lazily(() => import('./commands/unmanaged.js'))('unmanagedCommand'));
  define(program, 'show <environment> <case>', "Show a case's triage note, evidence, checks and exact next step")
    .option('--patch', 'print only the patch of the fix, for "git apply"')
    .option('--wait', 'wait until the fix has been planned')
    .action(look('showCommand'));
  define(
    program,
    'rollback <environment> <case>',
    "Print the steps that undo a case's fix",
    'It changes nothing, and works for ended cases too.',
  ).action(look('rollbackCommand'));
  define(
    program,
    'inspect <file>',
    'Analyse a saved plan or what-if, without Temporal or cloud access',
    `The file is the output of "terraform show -json PLAN" or of "az deployment … what-if --no-pretty-print". ${VERDICT_CODES}`,
  )
    .option(
      '--audit-log <file>',
      'saved CloudTrail or Activity Log events, to find who made each change; may be repeated',
      collect,
    )
    .option(...inventory)
    .option('--noise <file>', 'a file of noise rules to apply, or the allowlist for a what-if')
    .option('--out-dir <folder>', "write a what-if's result lists and summary to this folder")
    .addHelpText(
      'after',
      examples(
        'terraform show -json tfplan | driftwarden inspect -',
        'driftwarden inspect plan.json --audit-log events.json',
        'az resource list | driftwarden inspect plan.json --inventory -',
        'driftwarden inspect whatif.json --noise allowlist.json --out-dir drift',
      ),
    )
    .action(lazily(() => import('./commands/inspect.js'))('inspectCommand'));
  define(
    program,
    'guard <file>',
    'Refuse a saved plan that destroys something or undoes a live change',
    'Run it in your pipeline before the apply. It exits 0 if the plan may be applied, 2 if the plan is refused, and 1 if the plan is unreadable or has errors.',
  )
    .option('--environment <name>', 'pass only what is approved in this environment, destroys included')
    .option(
      '--merged-code',
      'with --environment, also pass merged code that destroys nothing and undoes no live change',
    )
    .option('--path <path>', 'refuse any change that does not belong to this path, such as revert-live or import')
    .option(...inventory)
    .option('--allow <address>', 'allow this resource to be destroyed or overwritten; may be repeated', collect)
    .option('--code <folder>', "the root module's folder, to check its ignore_changes")
    .option('--base <folder>', 'the same root module before the change, so that only new ignore_changes are checked')
    .option('--prices', 'refuse a plan that adds cost, at AWS and Azure list prices')
    .option('--accept-cost', 'accept the added cost that --prices finds')
    .option('--azure-prices-url <url>', 'the URL of a mirror of the Azure Retail Prices API')
    .addHelpText(
      'after',
      examples(
        'terraform show -json tfplan | driftwarden guard - && terraform apply tfplan',
        'driftwarden guard plan.json --server https://drift.example.com --environment prod',
      ),
    )
    .action(lazily(() => import('./commands/guard.js'))('guardCommand'));
  define(program, 'approved <environment>', 'List the changes that an apply is approved to make')
    .option('--targets', 'print only the flags that limit a plan to those changes, one on each line')
    .action(lazily(() => import('./commands/guard.js'))('approvedCommand'));
}

function addDecisions(program: Command): void {
  const decide = lazily(() => import('./commands/decide.js'));
  const decision = (usage: string, summary: string, more?: string): Command =>
    define(program, usage, summary, more).addOption(
      new Option('--as <who>', 'who decides (default: your user name)').env('DRIFTWARDEN_ACTOR'),
    );
  const reason = ['--reason <text>', 'your reason, which is kept in the audit trail'] as const;
  program.commandsGroup('Decide what to do:');
  const approve = decision(
    'approve [environment] [case]',
    'Approve one way (a path) to resolve a case, or a selection of cases',
    `"show" lists the paths that a case offers. After an approval, driftwarden prepares the fix and shows the next step. It never merges, and never changes your infrastructure. ${SELECTING}`,
  )
    .requiredOption(
      '--path <path>',
      'update-code, revert-live, apply-code, import, adopt, disown, noise, override or managed-elsewhere',
    )
    .requiredOption(...reason)
    .option(
      '--digest <digest>',
      'approve only the findings with this digest from "show" (default: the findings that this command prints)',
    )
    .option('--caller <who>', 'who made the change, if the audit log does not say; explain in --reason how you know')
    .option('--ref <branch>', 'use your own branch as the fix, instead of a fix that driftwarden writes')
    .option('--for-all', 'with update-code: change a shared value in every environment, not only in this one')
    .option('--into <environment>', 'with adopt: move the orphaned resources to this environment')
    .option('--set <name=value>', 'with override: a Bicep parameter and its value; may be repeated', collect)
    .option(
      '--expires <date>',
      'the last day of a noise rule or managed-elsewhere (default: in 90 days), or of an override (default: in 7 days)',
    )
    .option('--accept-cost', 'accept the cost that the path adds')
    .option('--rollback <text>', 'how to undo a revert in production, if driftwarden cannot work that out')
    .option('--wait', 'wait until the fix has been planned, and print its checks')
    .option(
      '--allow-destroy <address>',
      'as the second approver, allow this resource to be destroyed; may be repeated',
      collect,
    )
    .option('--accept-unchecked', 'as the second approver, allow destroying resources whose contents were not checked')
    .option(
      '--accept-untracked <count>',
      'as the second approver, how many untracked resources may be deleted with them',
      Number,
    )
    .addHelpText(
      'after',
      examples(
        'driftwarden approve prod 3fa9c2d1 --path revert-live --reason "SSH must stay closed"',
        'driftwarden approve prod 3fa9c2d1 --path update-code --reason "it needs the memory" --accept-cost --wait',
        'driftwarden approve --by pat --since 2h --path revert-live --reason "the incident is over"',
        'driftwarden approve --selection seen.json --path update-code --reason "finance needs the tag"',
      ),
    )
    .action(decide('approveCommand'));
  const reject = decision(
    'reject [environment] [case]',
    'Decline to approve a case or a selection, or withdraw an approval',
    `The case stays open, and keeps its owner. ${SELECTING}`,
  )
    .requiredOption(...reason)
    .option(
      '--digest <digest>',
      'the digest from "show"; needed to withdraw an approval once the findings have changed',
    )
    .action(decide('rejectCommand'));
  const assign = decision(
    'assign [environment] [case] [owner]',
    'Give a case, or a selection, another owner',
    `The case's due time does not change. ${SELECTING}`,
  )
    .option('--to <owner>', 'the new owner of a selection')
    .option(...reason)
    .action(decide('assignCommand'));
  for (const command of [approve, reject, assign]) addSelection(command);
  decision(
    'note <environment> <case> <text>',
    'Add a note to a case',
    'If the case is waiting for an explanation, as when its drift disappeared without an approved fix, the note closes the case. A note with --hold-until closes nothing.',
  )
    .option(
      '--hold-until <when>',
      'postpone the due time by a duration such as 2d, or to a time such as 2030-01-31T09:00Z',
    )
    .action(decide('noteCommand'));
  decision('accept <environment>', 'End a reconcile whose plan shows no drift but cannot exit 0')
    .requiredOption(...reason)
    .action(decide('acceptCommand'));
  decision(
    'pause <environment>',
    "Pause an environment's checks",
    'A check that falls due during the pause runs when the pause ends.',
  )
    .requiredOption('--for <duration>', 'how long to pause, such as 30m, 2h or 1d')
    .option(...reason)
    .action(decide('pauseCommand'));
  decision('resume <environment>', 'Resume paused checks').action(decide('resumeCommand'));
}

function addStore(program: Command): void {
  const store = lazily(() => import('./commands/store.js'));
  program.commandsGroup('Manage stored evidence:');
  define(
    program,
    'evidence <environment> [path]',
    'Print a file from the store, decrypted, or list a folder',
    'A raw plan contains secrets, so it is never shown on a terminal. Pipe it, or use --out.',
  )
    .option('--out <file>', 'write the content to a new file that only you can read')
    .addHelpText(
      'after',
      examples(
        'driftwarden evidence prod checks',
        'driftwarden evidence prod checks/ID/plan.json | driftwarden inspect -',
      ),
    )
    .action(store('evidenceCommand'));
  define(
    program,
    'prune',
    "Delete expired files from the store and from this machine's caches",
    "Workers do this automatically. An open case's evidence and the audit trail are always kept.",
  )
    .option('--dry-run', 'list what would be deleted, and delete nothing')
    .action(store('pruneCommand'));
  define(program, 'rekey', 'Re-encrypt every raw plan with the first key in DRIFTWARDEN_PLAN_KEYS').action(
    store('rekeyCommand'),
  );
}

export function createProgram(): Command {
  const program = new Command('driftwarden')
    .description(
      'Finds infrastructure drift, names who caused it, waits for your decision and verifies the fix.\nIt never applies, merges or grants anything.',
    )
    .version(packageVersion())
    .option('--config <file>', 'the configuration file', 'driftwarden.yaml')
    .option('--server <url>', 'work through the console at this address (env: DRIFTWARDEN_SERVER)')
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .helpCommand(false)
    .showHelpAfterError('Add --help for usage.')
    .exitOverride()
    .addHelpText('after', TERMS)
    .addHelpText(
      'after',
      '\nFirst steps, in your repository:\n  driftwarden init && driftwarden doctor && driftwarden up',
    );
  addSetUp(program);
  addSignIn(program);
  addExamining(program);
  addDecisions(program);
  addStore(program);
  return program;
}
