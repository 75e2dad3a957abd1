# Set these to the versions that your pipeline applies with.
ARG TERRAFORM_VERSION=1.15.5
ARG OPENTOFU_VERSION=1.11.5
ARG TERRAGRUNT_VERSION=1.0.6
ARG BICEP_VERSION=0.49.2

FROM hashicorp/terraform:${TERRAFORM_VERSION} AS terraform
FROM ghcr.io/opentofu/opentofu:${OPENTOFU_VERSION}-minimal AS opentofu

FROM buildpack-deps:trixie-curl AS downloads
ARG TARGETARCH
ARG TERRAGRUNT_VERSION
ARG BICEP_VERSION
# Bicep's releases have no list of checksums, so change these with its version.
ARG BICEP_SHA256_AMD64=0ab9de90c2493f206f8281bae74f9ee2d5ed3605548dab1adf41fef185e1f7c5
ARG BICEP_SHA256_ARM64=48d8f152bd78c8848a41a07ac2d12b573306d9329fc961a85354a98a95cc275e
# Or your mirror of its releases.
ARG GITHUB_URL=https://github.com
WORKDIR /downloads
RUN release="$GITHUB_URL/gruntwork-io/terragrunt/releases/download/v$TERRAGRUNT_VERSION" \
  && file="terragrunt_linux_$TARGETARCH" \
  && curl --fail --silent --show-error --location --remote-name-all "$release/$file" "$release/SHA256SUMS" \
  && grep " $file\$" SHA256SUMS | sha256sum --check --strict \
  && install -m 755 "$file" terragrunt
RUN case "$TARGETARCH" in \
  amd64) file=bicep-linux-x64 sum="$BICEP_SHA256_AMD64" ;; \
  arm64) file=bicep-linux-arm64 sum="$BICEP_SHA256_ARM64" ;; \
  *) echo "Bicep is not built for $TARGETARCH." >&2 && exit 1 ;; \
  esac \
  && curl --fail --silent --show-error --location --remote-name "$GITHUB_URL/Azure/bicep/releases/download/v$BICEP_VERSION/$file" \
  && echo "$sum  $file" | sha256sum --check --strict \
  && install -m 755 "$file" bicep

FROM node:26-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json tsconfig.build.json ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:26-trixie-slim
# Bicep does not start without ICU.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git libicu76 openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
# A repository that is mounted from the host belongs to another user.
RUN git config --system safe.directory '*'
RUN install -d -o node -g node -m 700 /config/.driftwarden
COPY --from=terraform /bin/terraform /usr/local/bin/terraform
COPY --from=opentofu /usr/local/bin/tofu /usr/local/bin/tofu
COPY --from=downloads /downloads/terragrunt /usr/local/bin/terragrunt
COPY --from=downloads /downloads/bicep /usr/local/bin/bicep
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY policies /app/policies
RUN ln -s /app/dist/cli/main.js /usr/local/bin/driftwarden

# The user "node". Kubernetes can tell that a user is not root only from its number.
USER 1000:1000
WORKDIR /config
HEALTHCHECK --interval=10s --start-period=5m CMD ["node", "-e", "fetch('http://127.0.0.1:9100/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
# tini reaps what git and providers leave behind. It signals only the worker: a second interrupt would abort a plan with its lock held.
ENTRYPOINT ["tini", "--"]
CMD ["driftwarden", "worker", "--json", "--port", "9100"]
