ARG BUILD_IMAGE=golang:1.26
ARG NODE_IMAGE=node:22-alpine
ARG BASE_IMAGE=alpine:3.22

# Build stages run on the builder's own platform, and the last stage runs nothing,
# so an image for another architecture needs no emulator.

FROM --platform=$BUILDPLATFORM $NODE_IMAGE AS console
WORKDIR /console/web
COPY pkg/console/web/package.json pkg/console/web/package-lock.json pkg/console/web/.npmrc ./
RUN npm ci
COPY pkg/console/web ./
RUN node build.js

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=console /console/page/console.html pkg/console/page/
ARG TARGETARCH
ARG VERSION=0.0.0
RUN GOARCH=$TARGETARCH GOARM=7 make build VERSION=$VERSION && mkdir /empty

FROM $BASE_IMAGE
LABEL org.opencontainers.image.title=app-historian org.opencontainers.image.licenses=Apache-2.0
COPY LICENSE /
COPY --from=build /src/bin/app-historian /app-historian
COPY --from=build --chown=2002:2001 /empty /data
ENV HISTORIAN_STORE_DIR=/data SERVICE_SERVERBINDADDR=0.0.0.0
USER 2002:2001
VOLUME /data
EXPOSE 59760
HEALTHCHECK --interval=30s --timeout=5s --start-period=2m \
    CMD wget -q -O /dev/null "http://127.0.0.1:${SERVICE_PORT:-59760}/healthz"
ENTRYPOINT ["/app-historian"]
