# Applies what is approved in one environment. Copy it to .github/workflows/apply-approved.yml.
# The event only starts the run. No step reads its payload: the console says what is approved.
name: Apply what is approved

on:
  repository_dispatch:
    types: [ready-to-apply-prod] # sent by github-relay.mjs
  workflow_dispatch:

concurrency: apply-prod
permissions: { contents: read, id-token: write }

env:
  ENVIRONMENT: prod
  ROOT: infra
  DRIFTWARDEN_SERVER: ${{ vars.DRIFTWARDEN_SERVER }}
  TOKEN_URL: ${{ vars.TOKEN_URL }}
  TOKEN_FOR: ${{ vars.TOKEN_FOR }}
  CLIENT_ID: ${{ vars.CLIENT_ID }}

jobs:
  apply:
    runs-on: ubuntu-latest
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false } # the wrapper prints text before the JSON
      - name: Install driftwarden
        env:
          PACKAGE: ${{ vars.DRIFTWARDEN_PACKAGE }}
        run: npm install --global "$PACKAGE"
      # Sign in to your cloud here.
      - name: Ask what is approved
        env:
          CLIENT_SECRET: ${{ secrets.CLIENT_SECRET }}
        run: ci/driftwarden-ci approved "$ENVIRONMENT" --targets > targets.txt
      - name: Plan
        run: |
          mapfile -t targets < targets.txt
          terraform -chdir="$ROOT" init -input=false
          terraform -chdir="$ROOT" plan -input=false -out=tfplan "${targets[@]}"
      - name: Guard
        env:
          CLIENT_SECRET: ${{ secrets.CLIENT_SECRET }}
        run: terraform -chdir="$ROOT" show -json tfplan | ci/driftwarden-ci guard - --environment "$ENVIRONMENT"
      - name: Apply
        run: terraform -chdir="$ROOT" apply -input=false tfplan
