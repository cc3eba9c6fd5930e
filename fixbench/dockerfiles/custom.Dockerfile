# The base of an environment that a recipe describes. Its packages are added by the prepare step, which has the network.
ARG IMAGE=buildpack-deps:bookworm
FROM ${IMAGE}
USER root
RUN bash --version && cp --version && awk 'BEGIN {}' && mkdir -p /fixbench/env /fixbench/work
WORKDIR /
ENTRYPOINT []
CMD ["bash"]
