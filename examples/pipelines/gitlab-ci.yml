# Applies what is approved in one environment. Add it to .gitlab-ci.yml.
# The webhook's URL is https://GITLAB/api/v4/projects/ID/ref/main/trigger/pipeline?token=TRIGGER_TOKEN.
# The webhook only starts the job. No line reads its payload: the console says what is approved.
#
# Set DRIFTWARDEN_SERVER, TOKEN_URL, TOKEN_FOR, CLIENT_ID and a masked CLIENT_SECRET as CI/CD variables. Whoever has
# the trigger token can set variables too, so keep it as secret as the job's own credentials.
apply-approved:
  image: registry.example.com/terraform-and-driftwarden # yours, with bash, curl, Terraform and driftwarden
  resource_group: apply-prod
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && ($CI_PIPELINE_SOURCE == "trigger" || $CI_PIPELINE_SOURCE == "web")
  variables:
    ENVIRONMENT: prod
    ROOT: infra
  script:
    # Sign in to your cloud here.
    - ci/driftwarden-ci approved "$ENVIRONMENT" --targets > targets.txt
    - mapfile -t targets < targets.txt
    - terraform -chdir="$ROOT" init -input=false
    - terraform -chdir="$ROOT" plan -input=false -out=tfplan "${targets[@]}"
    - terraform -chdir="$ROOT" show -json tfplan | ci/driftwarden-ci guard - --environment "$ENVIRONMENT"
    - terraform -chdir="$ROOT" apply -input=false tfplan
