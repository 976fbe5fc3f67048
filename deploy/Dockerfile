# From the repository's root: docker build -f deploy/Dockerfile -t hwperf-exporter:0.1.0 .
# With the packages built already, add: --build-context package=build/package
# Every command runs on the build platform, so --platform=linux/arm64 needs no emulation on x86-64.
ARG BASE=debian:12-slim

FROM --platform=$BUILDPLATFORM ${BASE} AS build
WORKDIR /src
COPY cmake cmake
COPY scripts scripts
RUN scripts/setup package
COPY . .
ARG TARGETARCH
RUN scripts/package "$TARGETARCH"

FROM scratch AS package
COPY --from=build /src/build/package/*.deb /

FROM --platform=$BUILDPLATFORM ${BASE} AS runtime
ARG TARGETARCH
COPY --from=package /hwperf-exporter_*_${TARGETARCH}.deb /tmp/package.deb
COPY deploy/collect-runtime /
RUN /collect-runtime /tmp/package.deb /runtime

FROM scratch
COPY --from=runtime /runtime /
LABEL org.opencontainers.image.title=hwperf_exporter org.opencontainers.image.licenses=Apache-2.0
ENV PATH=/usr/bin
# The user stays root, because a container runtime gives added capabilities to no other.
EXPOSE 10977
ENTRYPOINT ["/usr/bin/hwperf_exporter"]
