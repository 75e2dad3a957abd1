import { readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { packageFile } from '../infra/files/package-files.js';

const VERDICT_CODES = 'Exits 0 if clean, 2 on drift, and 1 if the result is unknown.';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Each command's module is loaded only when it runs, so `--help` and `inspect` never load Temporal or a cloud SDK. */
function lazily<Module>(load: () => Promise<Module>): (name: keyof Module) => (...args: unknown[]) => Promise<void> {
  return (name) =>
    async (...args) => {
      const command = args.at(-1) as Command;
      const action = (await load())[name] as (...given: unknown[]) => Promise<void>;
      await action(...args.slice(0, -2), {
        ...command.optsWithGlobals(),
        configGiven: command.getOptionValueSourceWithGlobals('config') !== 'default',
      });
    };
}

function define(program: Command, usage: string, summary: string, more = ''): Command {
  return program
    .command(usage)
    .summary(summary)
    .description(`${summary}. ${more}`.trim())
    .option('--json', 'print JSON alone on standard output');
}

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

function addSetUp(program: Command): void {
  const setUp = lazily(() => import('./commands/set-up.js'));
  const serve = lazily(() => import('./commands/serve.js'));
  program.commandsGroup('Set up and run:');
  define(program, 'init [folder]', 'Find the roots in a repository and write a commented configuration')
    .option('--owner <name>', 'who owns the environments (default: you)')
    .option('--force', 'replace an existing configuration')
    .action(setUp('initCommand'));
  define(
    program,
    'doctor [environment]',
    'Check tools, repository, backend, identity and log access',
    'It runs init but no plan, and says how to mend each fault.',
  ).action(setUp('doctorCommand'));
  const queue = ['--queue <name>', 'serve this task queue; may be repeated', collect] as const;
  const newStore = [
    '--new-store',
    'start although the store is not the one used so far, whose records are given up',
  ] as const;
  const logs = 'With --json, log lines are JSON.';
  const port = ['--port <number>', "the console's port (default: 7470, or else any that is free)"] as const;
  const host = ['--host <address>', "the console's address; any but loopback needs sign-in", '127.0.0.1'] as const;
  define(
    program,
    'up',
    'Run the worker, schedules and console, with a local Temporal if none is configured',
    `Its data is in .driftwarden/ beside the configuration. ${logs}`,
  )
    .option(...port)
    .option(...host)
    .option(...queue)
    .option(...newStore)
    .action(serve('upCommand'));
  define(
    program,
    'worker',
    'Run the worker and schedules against your own Temporal',
    `It is found by TEMPORAL_ADDRESS or a profile. ${logs}`,
  )
    .option('--port <number>', 'serve /healthz on this loopback port')
    .option(...queue)
    .option(...newStore)
    .action(serve('workerCommand'));
  define(program, 'console', 'Serve the web console, its API and metrics, beside a worker', logs)
    .option(...port)
    .option(...host)
    .action(lazily(() => import('./commands/console.js'))('consoleCommand'));
}

function addLooking(program: Command): void {
  const check = lazily(() => import('./commands/check.js'));
  const look = lazily(() => import('./commands/look.js'));
  const wait = ['--wait', 'wait for the plan, and print its report'] as const;
  const inventory = [
    '--inventory <file>',
    'the output of "az resource list", to find what a destroy would take',
  ] as const;
  const set = ['--set <name=value>', 'override a Bicep parameter for this run; may be repeated', collect] as const;
  const why = ['--reason <text>', 'with --set: why'] as const;
  const who = ['--as <who>', 'with --set: who asks (default: your user name)'] as const;
  program.commandsGroup('Look:');
  define(program, 'check [environment]', 'Plan now, not at the next tick', `With --wait: ${VERDICT_CODES}`)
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
    `With --wait: ${VERDICT_CODES} Whether that verifies is the phase that it prints.`,
  )
    .option(...wait)
    .action(check('verifyCommand'));
  define(
    program,
    'preview <environment>',
    'Compare a branch with the live estate, and comment on its pull request',
    `It runs the branch's code with the plan identity, needs no Temporal, and opens no case. ${VERDICT_CODES}`,
  )
    .requiredOption('--ref <ref>', 'a branch or a tag, or the commit at the head of one')
    .option('--pr <number>', 'the pull request to keep one comment on')
    .option('--allow-fork', "plan a fork's pull request; --ref is then the full commit that you have read")
    .option(...set)
    .option(...why)
    .option(...who)
    .addHelpText('after', examples('driftwarden preview prod --ref open-port --pr 42'))
    .action(lazily(() => import('./commands/preview.js'))('previewCommand'));
  define(program, 'status [environment]', 'Show phases, cases and what each waits for')
    .option('--stuck', 'only what waits for a person: what for, on whom and since when')
    .action(look('statusCommand'));
  define(program, 'show <environment> <case>', "Show a case's triage note, evidence, checks and exact next step")
    .option('--patch', 'print only its proven patch, for "git apply"')
    .option('--wait', 'wait until its fix has been planned')
    .action(look('showCommand'));
  define(
    program,
    'rollback <environment> <case>',
    "Print the exact steps back from a case's fix",
    'It changes nothing, and works for ended cases too.',
  ).action(look('rollbackCommand'));
  define(
    program,
    'inspect <file>',
    'Analyse a saved plan or what-if, with no Temporal and no cloud',
    `The file is the output of "terraform show -json PLAN" or of "az deployment … what-if --no-pretty-print"; - is standard input. ${VERDICT_CODES}`,
  )
    .option('--audit-log <file>', 'CloudTrail or Activity Log events to name callers from; may be repeated', collect)
    .option(...inventory)
    .option('--noise <file>', "noise rules to apply, or a what-if's allowlist")
    .option('--out-dir <folder>', "write a what-if's lists and summary there")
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
    "Stop a pipeline's saved plan from destroying something or undoing a live change",
    'Exits 0 if it may be applied, 2 if it is refused, and 1 if it is unreadable or errored.',
  )
    .option('--path <path>', 'refuse whatever this path does not do')
    .option(...inventory)
    .option('--allow <address>', 'one destroy or overwrite to let through; may be repeated', collect)
    .option('--code <folder>', "the root's code, to check its ignore_changes")
    .option('--base <folder>', 'the same root before the change, so that only new ignore_changes are checked')
    .option('--prices', 'refuse added spend, by the price lists of AWS and Azure')
    .option('--accept-cost', 'accept the spend that --prices finds')
    .option('--azure-prices-url <url>', 'a mirror of Azure Retail Prices')
    .addHelpText('after', examples('terraform show -json tfplan | driftwarden guard - && terraform apply tfplan'))
    .action(lazily(() => import('./commands/guard.js'))('guardCommand'));
}

function addDecisions(program: Command): void {
  const decide = lazily(() => import('./commands/decide.js'));
  const decision = (usage: string, summary: string, more?: string): Command =>
    define(program, usage, summary, more).addOption(
      new Option('--as <who>', 'who decides (default: your user name)').env('DRIFTWARDEN_ACTOR'),
    );
  const reason = ['--reason <text>', 'why; it is kept in the record'] as const;
  program.commandsGroup('Decide:');
  decision(
    'approve <environment> <case>',
    'Approve one path for a case',
    'driftwarden then stops and shows the next step: it never merges, and never changes the estate.',
  )
    .requiredOption(
      '--path <path>',
      'update-code, revert-live, apply-code, import, adopt, disown, noise, override or managed-elsewhere',
    )
    .requiredOption(...reason)
    .option('--digest <digest>', 'the digest from "show" (default: the findings that this command prints)')
    .option('--caller <who>', 'who made the change, if the log does not say; give how you know as the reason')
    .option('--ref <branch>', 'check your own branch, in place of a fix that driftwarden writes')
    .option('--into <environment>', 'with adopt: hand the orphans to that environment')
    .option('--set <name=value>', 'with override: a Bicep parameter and its value; may be repeated', collect)
    .option(
      '--expires <date>',
      'the last day of a noise rule or of managed-elsewhere (default: in 90 days), or of an override (in 7)',
    )
    .option('--accept-cost', 'accept the spend that the path adds')
    .option('--rollback <text>', 'the way back from a production revert, where the case cannot record it')
    .option('--wait', 'wait until the fix has been planned, and print its checks')
    .option('--allow-destroy <address>', 'as the second approver, an address to destroy; may be repeated', collect)
    .option('--accept-unchecked', 'accept destroys whose contents were not checked')
    .option('--accept-untracked <count>', 'how many untracked resources those destroys may take', Number)
    .addHelpText(
      'after',
      examples(
        'driftwarden approve prod 3fa9c2d1 --path revert-live --reason "SSH must stay closed"',
        'driftwarden approve prod 3fa9c2d1 --path update-code --reason "it needs the memory" --accept-cost --wait',
      ),
    )
    .action(decide('approveCommand'));
  decision('reject <environment> <case>', 'Refuse or withdraw approval', 'The case stays open, with its owner.')
    .requiredOption(...reason)
    .option(
      '--digest <digest>',
      'the digest from "show"; to withdraw an approval, it is needed once the findings have changed',
    )
    .action(decide('rejectCommand'));
  decision('assign <environment> <case> <owner>', 'Give a case another owner', 'Its due time stays.')
    .option(...reason)
    .action(decide('assignCommand'));
  decision(
    'note <environment> <case> <text>',
    'Record a note',
    'It closes a case that vanished or was overtaken, unless it is a hold.',
  )
    .option('--hold-until <when>', 'defer the due time: a duration such as 2d, or a time such as 2030-01-31T09:00Z')
    .action(decide('noteCommand'));
  decision('accept <environment>', 'End a reconcile whose plan has no findings but can never exit 0')
    .requiredOption(...reason)
    .action(decide('acceptCommand'));
  decision('pause <environment>', 'Hold checks for a while', 'One that falls due meanwhile runs when the pause ends.')
    .requiredOption('--for <duration>', 'such as 30m, 2h or 1d')
    .option(...reason)
    .action(decide('pauseCommand'));
  decision('resume <environment>', 'End a pause').action(decide('resumeCommand'));
}

function addStore(program: Command): void {
  const store = lazily(() => import('./commands/store.js'));
  program.commandsGroup('Keep the store:');
  define(
    program,
    'evidence <environment> [path]',
    'Print a stored file, decrypted, or list a folder of them',
    'A raw plan holds secrets, and is never shown on a terminal.',
  )
    .option('--out <file>', 'write it to a new file that only you can read')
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
    "Apply retention to the store and to this machine's caches",
    "Workers do this by themselves. An open case's evidence and the audit trail always stay.",
  )
    .option('--dry-run', 'only say what would be removed')
    .action(store('pruneCommand'));
  define(program, 'rekey', 'Encrypt every raw file with the first key of DRIFTWARDEN_PLAN_KEYS').action(
    store('rekeyCommand'),
  );
}

export function createProgram(): Command {
  const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string };
  const program = new Command('driftwarden')
    .description(
      'Finds infrastructure drift, names who caused it, waits for your decision and verifies the fix.\nIt never applies, merges or grants anything.',
    )
    .version(version)
    .option('--config <file>', 'the configuration', 'driftwarden.yaml')
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .helpCommand(false)
    .showHelpAfterError('Add --help for usage.')
    .exitOverride()
    .addHelpText(
      'after',
      '\nFirst steps, in your repository:\n  driftwarden init && driftwarden doctor && driftwarden up',
    );
  addSetUp(program);
  addLooking(program);
  addDecisions(program);
  addStore(program);
  return program;
}
