# The base of every TypeScript and JavaScript environment. Classic syntax only: the engine's API offers no BuildKit.
# What needs the network (pnpm, yarn, packages) is added by the prepare step, which keeps proxies and credentials out of the image.
ARG IMAGE=node:24
FROM ${IMAGE}
USER root
RUN node --version && npm --version && bash --version && cp --version && mkdir -p /fixbench/env /fixbench/work
WORKDIR /
ENTRYPOINT []
CMD ["bash"]
