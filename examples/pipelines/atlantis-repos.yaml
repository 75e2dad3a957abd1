# The server-side configuration of Atlantis (--repo-config), where a pull request cannot take the guard out.
# Name each project in atlantis.yaml after its environment. Put driftwarden and driftwarden-ci on the server's PATH,
# and give the server DRIFTWARDEN_SERVER, TOKEN_URL, TOKEN_FOR, CLIENT_ID and CLIENT_SECRET.
repos:
  - id: /.*/
    workflow: guarded

workflows:
  guarded:
    plan:
      steps: [init, plan]
    apply:
      steps:
        # The pull request's own changes pass as merged code. A destroy, or the undoing of a live change, needs its case approved.
        - run: >-
            "terraform$ATLANTIS_TERRAFORM_VERSION" show -json "$PLANFILE" |
            driftwarden-ci guard - --environment="$PROJECT_NAME" --merged-code
        - apply
