"""A Docker engine and a registry of a test's own, which it may kill. Both stay on loopback."""

import io
import os
import re
import shutil
import socket
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import docker
from docker.errors import DockerException

from tests.support import need
from tests.support.processes import free_port, running, wait_for

_NO_NETWORK = ["--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"]
_TOOLS = ("bash", "sh", "cat", "chmod", "cp", "find", "head", "mkdir", "rm", "sleep", "stat", "tar", "true")


def certificate(folder):
    """One self-signed certificate for 127.0.0.1, as authority, server and client, under the names Docker expects."""
    need(shutil.which("openssl"), "openssl")
    folder.mkdir(parents=True, exist_ok=True)
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command += ["-days", "2", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", "key.pem", "-out", "cert.pem"], cwd=folder, check=True, capture_output=True)
    shutil.copy(folder / "cert.pem", folder / "ca.pem")
    return folder


class Engine:
    """Answers at `address` and, with the files in `certificates`, at `tls_address`."""

    def __enter__(self):
        need(shutil.which("dockerd") and os.geteuid() == 0, "dockerd and root")
        self.folder = Path(tempfile.mkdtemp(prefix="engine-"))  # Short, since a socket's path must be.
        self.address, self.tls_address = f"unix://{self.folder}/docker.sock", f"tcp://127.0.0.1:{free_port()}"
        self.certificates = certificate(self.folder / "tls")
        (self.folder / "daemon.json").write_text("{}")
        self.start()
        return self

    def start(self):
        command = ["dockerd", "--host", self.address, "--host", self.tls_address, "--tlsverify", *_NO_NETWORK]
        places = {"data-root": "data", "exec-root": "exec", "pidfile": "pid", "config-file": "daemon.json"}
        places |= {"tlscacert": "tls/ca.pem", "tlscert": "tls/cert.pem", "tlskey": "tls/key.pem"}
        command += [f"--{flag}={self.folder / name}" for flag, name in places.items()]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(self._answers, "the engine")

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(DockerException, OSError):
            self.api = docker.APIClient(self.address)
            return self.api.ping()
        return False

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def __exit__(self, *_):
        self.stop()
        for mount in reversed(re.findall(rf" ({self.folder}/\S*)", Path("/proc/mounts").read_text())):
            subprocess.run(["umount", mount], check=False)
        shutil.rmtree(self.folder)

    def add_tiny_image(self, name):
        """A few megabytes: this machine's shell tools, and a `go` that only lets the Dockerfile's check pass."""
        programs = {f"bin/{tool}": shutil.which(tool) for tool in _TOOLS}
        linked = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True, check=True).stdout
        programs |= {path[1:]: path for path in re.findall(r"(/\S+) \(0x", linked)} | {"bin/go": shutil.which("true")}
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w", dereference=True) as tar:
            for inside, path in programs.items():
                tar.add(path, inside)
            users, member = b"root:x:0:0::/:/bin/sh\n", tarfile.TarInfo("etc/passwd")
            member.size = len(users)
            tar.addfile(member, io.BytesIO(users))
        repository, _, tag = name.rpartition(":")
        self.api.import_image_from_data(data.getvalue(), repository, tag)


@contextmanager
def registry(folder):
    """Gives its host and port."""
    need(shutil.which("docker-registry"), "docker-registry")
    port = free_port()
    (folder / "registry.yml").write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {folder}}}}}\nhttp: {{addr: '127.0.0.1:{port}'}}\n"
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(["docker-registry", "serve", folder / "registry.yml"], folder / "registry.log"):
        wait_for(listens, "the registry")
        yield f"127.0.0.1:{port}"
