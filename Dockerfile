FROM node:24-bookworm-slim AS build
WORKDIR /opt/the-loop
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY build.ts tsconfig.json ./
COPY libs libs
COPY services services
RUN npm run build

FROM node:24-bookworm-slim AS libraries
WORKDIR /opt/the-loop
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

# It has neither tmux nor git: the runner uses the host's.
FROM node:24-bookworm-slim
WORKDIR /opt/the-loop
ENV NODE_ENV=production
RUN ln -s /opt/the-loop/dist/the-loop.js /usr/local/bin/the-loop
COPY --from=libraries /opt/the-loop ./
COPY --from=build /opt/the-loop/dist dist
USER node
CMD ["the-loop", "--help"]
