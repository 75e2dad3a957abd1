# Set these to the versions that your pipeline applies with.
ARG TERRAFORM_VERSION=1.15.5
ARG OPENTOFU_VERSION=1.11.5

FROM hashicorp/terraform:${TERRAFORM_VERSION} AS terraform
FROM ghcr.io/opentofu/opentofu:${OPENTOFU_VERSION}-minimal AS opentofu

FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json tsconfig.build.json ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# A repository that is mounted from the host belongs to another user.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
  && rm -rf /var/lib/apt/lists/* \
  && git config --system safe.directory '*' \
  && install -d -o node -g node -m 700 /config/.driftwarden
COPY --from=terraform /bin/terraform /usr/local/bin/terraform
COPY --from=opentofu /usr/local/bin/tofu /usr/local/bin/tofu
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/driftwarden

USER node
WORKDIR /config
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:9100/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
CMD ["driftwarden", "worker", "--json", "--port", "9100"]
