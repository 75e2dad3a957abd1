// No test may find a real account, a real Temporal, a real proxy or a metadata address.
for (const name of Object.keys(process.env)) {
  if (/^(AWS|ARM|AZURE|TF|TEMPORAL|DRIFTWARDEN)_/.test(name) || /_proxy$/i.test(name)) delete process.env[name];
}
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  ARM_USE_MSI: 'false',
  ARM_USE_CLI: 'false',
  CHECKPOINT_DISABLE: '1',
  SANDBOX_REPLAYS_SCHEMAS: '1',
});
