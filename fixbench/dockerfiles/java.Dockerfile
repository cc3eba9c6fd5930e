# The base of every Java environment. Classic syntax only: the engine's API offers no BuildKit.
# What needs the network (plug-ins, dependencies) is added by the prepare step, which keeps proxies and credentials out of the image.
ARG IMAGE=maven:3.9-eclipse-temurin-17
FROM ${IMAGE}
USER root
RUN javac -version && bash --version && cp --version && mkdir -p /fixbench/env /fixbench/work
WORKDIR /
ENTRYPOINT []
CMD ["bash"]
