# The builder needs Go, a shell, and CA certificates in /etc/ssl/certs.
ARG BUILDER=golang:1.26

FROM --platform=$BUILDPLATFORM $BUILDER AS build
# The folder of the main package. One that passes operators to cmd.Main makes an image that has them.
ARG MAIN=cmd/weir
# What `weir version` prints.
ARG VERSION=""
# auto takes the compiler's profile from that folder: release.pgo, or else Go's default. off builds faster, without one.
ARG PGO=auto
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    mkdir -p /out/empty && \
    if [ "$PGO" = auto ] && [ -f "$MAIN/release.pgo" ]; then PGO=release.pgo; fi && \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -C "$MAIN" -trimpath -pgo="$PGO" \
      -ldflags "-s -w -X github.com/weirstream/weir/cmd.release=$VERSION" -o /out/weir .

# The time zones are compiled into the binary.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/empty /var/lib/weir
COPY --from=build --chown=65532:65532 /out/empty /tmp
COPY --from=build /out/weir /usr/local/bin/weir
# A number, since Kubernetes cannot tell from a name that the user is not root.
USER 65532:65532
# Probes come from outside the container, and would not reach the default address, which is on loopback.
ENV WEIR_STATE_DIR=/var/lib/weir WEIR_HTTP=:8090 PATH=/usr/local/bin
EXPOSE 8090
ENTRYPOINT ["weir"]
