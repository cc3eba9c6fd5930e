# The base of every Rust environment. Classic syntax only: the engine's API offers no BuildKit.
# What needs the network (crates) is added by the prepare step, which keeps proxies and credentials out of the image.
ARG IMAGE=rust:1.95
FROM ${IMAGE}
USER root
RUN cargo --version && cc --version && bash --version && cp --version && mkdir -p /fixbench/env /fixbench/work
WORKDIR /
ENTRYPOINT []
CMD ["bash"]
