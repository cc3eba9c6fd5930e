# The base of every Python environment. Classic syntax only: the engine's API offers no BuildKit.
# What needs the network (uv, packages) is added by the prepare step, which keeps proxies and credentials out of the image.
ARG IMAGE=python:3.13
FROM ${IMAGE}
USER root
RUN python3 --version && bash --version && cp --version && mkdir -p /fixbench/env /fixbench/work
# The official images ship no bytecode, and a run cannot write any.
RUN python3 -m compileall -qq -x '/(tests?|site-packages|idlelib|lib2to3)/' "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')" || true
WORKDIR /
ENTRYPOINT []
CMD ["bash"]
