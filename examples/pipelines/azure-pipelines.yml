# Applies what is approved in one environment.
# The webhook's URL is that of an "Incoming WebHook" service connection:
# https://dev.azure.com/ORGANIZATION/_apis/public/distributedtask/webhooks/NAME?api-version=6.0-preview
# The webhook only starts the run. No step reads its payload: the console says what is approved.
trigger: none
pr: none

resources:
  webhooks:
    - webhook: driftwarden
      connection: driftwarden
      filters:
        - path: type
          value: driftwarden.ready-to-apply
        - path: data.environment
          value: prod

variables:
  # It has DRIFTWARDEN_PACKAGE, DRIFTWARDEN_SERVER, TOKEN_URL, TOKEN_FOR, CLIENT_ID and a secret CLIENT_SECRET.
  - group: driftwarden
  - name: ENVIRONMENT
    value: prod
  - name: ROOT
    value: infra

pool:
  name: terraform # your agents, with Node, curl and Terraform

steps:
  - bash: npm install --global "$DRIFTWARDEN_PACKAGE"
    displayName: Install driftwarden
  # Sign in to your cloud here.
  - bash: ci/driftwarden-ci approved "$ENVIRONMENT" --targets > targets.txt
    displayName: Ask what is approved
    env:
      CLIENT_SECRET: $(CLIENT_SECRET)
  # These steps print live values, which anybody may have written. The target stops the agent from obeying them.
  - bash: |
      set -e
      mapfile -t targets < targets.txt
      terraform -chdir="$ROOT" init -input=false
      terraform -chdir="$ROOT" plan -input=false -out=tfplan "${targets[@]}"
    displayName: Plan
    target: { commands: restricted, settableVariables: none }
  - bash: terraform -chdir="$ROOT" show -json tfplan | ci/driftwarden-ci guard - --environment "$ENVIRONMENT"
    displayName: Guard
    target: { commands: restricted, settableVariables: none }
    env:
      CLIENT_SECRET: $(CLIENT_SECRET)
  - bash: terraform -chdir="$ROOT" apply -input=false tfplan
    displayName: Apply
    target: { commands: restricted, settableVariables: none }
