# The base of every Go environment. Classic syntax only: the engine's API offers no BuildKit.
# What needs the network (goimports, modules) is added by the prepare step, which keeps proxies and credentials out of the image.
ARG IMAGE=golang:1.26
FROM ${IMAGE}
USER root
RUN go version && bash --version && cp --version && mkdir -p /fixbench/env /fixbench/work
ENV GOTOOLCHAIN=local
WORKDIR /
ENTRYPOINT []
CMD ["bash"]
