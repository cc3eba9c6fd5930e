"""Finding an engine, pulling an image and surviving a restart, each on an engine of the tests' own."""

import json
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from docker.errors import DockerException

from fixbench.errors import InfrastructureError, InputError, SetupError
from fixbench.sandbox import open_backend
from fixbench.sandbox.backend import Snapshot, Toolchain
from fixbench.sandbox.docker_client import Client, engine_address
from fixbench.settings import Settings
from tests.support import fixbench, need_sandbox
from tests.support.engine import Engine, certificate, registry
from tests.support.processes import wait_for


@pytest.fixture(scope="module")
def engine():
    with Engine() as started:
        started.add_tiny_image("tiny:1")
        yield started


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("DOCKER_")]:
        monkeypatch.delenv(name)
    (tmp_path / "docker").mkdir()
    (tmp_path / "docker/config.json").write_text("{}")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")


@pytest.fixture
def opened(engine, no_engine, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", engine.address)
    return lambda cache="cache": open_backend("docker", tmp_path / cache, Settings())


def base(backend, image="tiny:1"):
    return backend.base(Toolchain(image, "go.Dockerfile", lambda: None))


def test_no_engine_is_said_with_the_remedy(no_engine, tmp_path):
    with pytest.raises(SetupError, match=r"No Docker engine answers.\nStart Docker"):
        open_backend("docker", tmp_path, Settings())


def test_auto_falls_back_to_bubblewrap_and_never_to_the_host(no_engine, tmp_path, monkeypatch):
    need_sandbox("bubblewrap")
    assert open_backend("auto", tmp_path, Settings()).name == "bubblewrap"
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match=r"(?s)No Docker engine.*bubblewrap is not installed.*--sandbox host"):
        open_backend("auto", tmp_path, Settings())
    with pytest.raises(InputError, match="Choose auto"):
        open_backend("chroot", tmp_path, Settings())


def test_the_engine_is_found_as_the_docker_command_finds_it(engine, opened, monkeypatch, tmp_path):
    for name, address in (("ours", engine.address), ("other", f"unix://{tmp_path}/other")):
        subprocess.run(["docker", "context", "create", name, "--docker", f"host={address}"], check=True)
    monkeypatch.delenv("DOCKER_HOST")
    subprocess.run(["docker", "context", "use", "ours"], check=True)
    assert engine_address()["base_url"] == engine.address
    assert base(opened())
    monkeypatch.setenv("DOCKER_CONTEXT", "other")
    assert engine_address()["base_url"].endswith("/other")
    monkeypatch.setenv("DOCKER_CONTEXT", "missing")
    with pytest.raises(SetupError, match="no Docker context named missing"):
        engine_address()
    monkeypatch.setenv("DOCKER_HOST", engine.address)
    assert engine_address()["base_url"] == engine.address


def test_a_remote_engine_works_over_tls(engine, opened, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", engine.tls_address)
    monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
    monkeypatch.setenv("DOCKER_CERT_PATH", str(certificate(tmp_path / "other")))
    with pytest.raises(SetupError, match="certificates do not fit"):
        opened()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "other/ca.pem"))
    monkeypatch.setenv("DOCKER_CERT_PATH", str(engine.certificates))
    backend, data = opened(), random.Random(0).randbytes(3_000_000)
    with closing(backend.start(base(backend))) as sandbox:
        for size in (1, 5000, len(data)):
            assert sandbox.run(["cat"], stdin=data[:size], timeout=60).output == data[:size]


def test_a_missing_image_is_pulled_and_a_failed_pull_says_what_to_do(engine, opened, tmp_path):
    backend = opened()
    with registry(tmp_path) as address:
        image = f"{address}/tools:1"
        engine.add_tiny_image(image)
        assert "error" not in engine.api.push(image)
        engine.api.remove_image(image)
        with closing(backend.start(base(backend, image))) as sandbox:
            assert sandbox.script("echo pulled") == b"pulled\n"
        with pytest.raises(SetupError, match=r"(?s)Cannot pull.*tools:2.*not found.*scripts/base-image"):
            base(backend, f"{address}/tools:2")
    assert base(backend, image)
    with pytest.raises(SetupError, match=r"(?s)Cannot pull.*refused"):
        base(backend, f"{address}/tools:3")


def test_an_image_without_the_toolchain_is_refused_by_name(engine, opened):
    with pytest.raises(SetupError, match="tiny:1 cannot serve as a base"):
        opened().base(Toolchain("tiny:1", "python.Dockerfile", lambda: None))


def test_clean_removes_only_what_this_cache_made(engine, opened):
    ours, theirs = opened("ours"), opened("theirs")
    with ours.prepare(base(ours)) as (_, our_layer), theirs.prepare(base(theirs)) as (_, their_layer):
        pass
    engine.api.tag(base(ours).id, "kept-by-the-user")
    with closing(theirs.start(their_layer)) as their_box, closing(ours.start(our_layer)) as left_over:
        ours.clean()
        wait_for(lambda: not left_over.alive, "the container's end", 60)
        assert their_box.script("echo alive") == b"alive\n"
    assert not ours.exists(our_layer)
    assert theirs.exists(their_layer)
    assert engine.api.images("kept-by-the-user")
    assert engine.api.images("tiny")


def test_a_restart_is_a_fault_and_never_a_commands_result(engine, opened):
    backend = opened()
    snapshot = base(backend)
    with closing(backend.start(snapshot)) as sandbox, ThreadPoolExecutor() as pool:
        under_way = pool.submit(sandbox.run, ["sleep", "600"])
        engine.stop()
        assert isinstance(under_way.exception(), InfrastructureError)
    with pytest.raises(InfrastructureError, match="Docker failed"):
        backend.start(snapshot)
    engine.start()
    with closing(backend.start(snapshot)) as sandbox:
        assert sandbox.script("echo again") == b"again\n"
    wait_for(lambda: not engine.api.containers(all=True), "the containers to go", 60)


def program(path, script, monkeypatch):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(path.parent), prepend=os.pathsep)


@pytest.mark.parametrize("config", [{"credHelpers": {"other.invalid": "broken"}}, {"credsStore": "broken"}])
def test_a_broken_credential_helper_stops_no_build_and_no_public_pull(engine, opened, config, tmp_path, monkeypatch):
    program(tmp_path / "bin/docker-credential-broken", "echo locked; exit 1", monkeypatch)
    with registry(tmp_path) as address:
        image = f"{address}/tools:1"
        engine.add_tiny_image(image)
        engine.api.push(image)
        engine.api.remove_image(image)
        (tmp_path / "docker/config.json").write_text(json.dumps(config))
        assert base(opened(), image)
        with pytest.raises(SetupError, match="Cannot pull") as caught:
            base(opened(), f"{address}/tools:2")
    assert ("credential helper failed" in caught.value.message) == ("credsStore" in config)


def test_an_engine_works_over_ssh(engine, opened, monkeypatch, tmp_path):
    """The stand-in for ssh runs the remote command here."""
    program(tmp_path / "bin/ssh", f'shift $(($# - 1)); DOCKER_HOST={engine.address} exec sh -c "exec $1"', monkeypatch)
    monkeypatch.setenv("DOCKER_HOST", "ssh://user@engine.invalid")
    backend, data = opened(), random.Random(0).randbytes(1_000_000)
    with closing(backend.start(base(backend))) as sandbox:
        for size in (1, len(data)):
            assert sandbox.run(["cat"], stdin=data[:size], timeout=60).output == data[:size]
    program(tmp_path / "bin/ssh", "exit 255", monkeypatch)
    with pytest.raises(SetupError, match="ssh HOST docker version"):
        opened()


def test_podman_gets_only_the_tmpfs_options_that_it_knows(opened, monkeypatch):
    sent = {}

    def create(self, *args, host_config, **options):
        sent.update(host_config["Tmpfs"])
        raise DockerException("far enough")

    monkeypatch.setattr(
        Client, "version", lambda *_, **__: {"ApiVersion": "1.41", "Components": [{"Name": "Podman Engine"}]}
    )
    monkeypatch.setattr(Client, "create_container", create)
    with pytest.raises(InfrastructureError, match="far enough"):
        opened().start(Snapshot("tiny:1"))
    assert sent["/tmp"] == "exec,mode=1777,size=1024m,U"


def test_doctor_says_ready_only_after_a_sandbox_has_run(no_engine, monkeypatch, tmp_path):
    with Engine() as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        untried = fixbench("doctor").stdout
        assert ("?   docker" in untried, "no image" in untried, "Ready" in untried) == (True, True, False)
        engine.add_tiny_image("golang:1.26")
        assert "Ready: code can run in docker" in fixbench("doctor").stdout
        assert [image["RepoTags"] for image in engine.api.images()] == [["golang:1.26"]]
        (tmp_path / "fixbench.toml").write_text("[limits]\nmemory_mb = 1\n")  # Less than the engine accepts.
        assert "no  docker      A sandbox does not work" in fixbench("doctor", cwd=tmp_path).stdout
