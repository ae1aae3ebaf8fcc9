# The sandbox image, for `docker compose build` or a registry of your own.
# `executor image build` runs the same scripts itself, and can also do without a registry.
ARG BASE=debian:12-slim
FROM ${BASE}
USER 0:0

COPY install /build/install
RUN sh /build/install/tools.sh

COPY . /build
RUN sh /build/install/runner.sh

USER 65534:65534
CMD ["bash"]
