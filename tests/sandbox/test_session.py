"""What a session does alike in every back end."""

import os
import sys

import pytest

from fixbench.sandbox.changes import Changes
from fixbench.sandbox.session import Session
from fixbench.tasks.tree import EXECUTABLE, LINK, SUBMODULE, File
from tests.sandbox.test_contract import ODD, sh, unique_seconds
from tests.sandbox.test_isolation import FLOODS, isolating
from tests.support import need
from tests.support.processes import processes_with, wait_for

MAKEFILE = b"all: $(patsubst %.in,%.out,$(wildcard *.in))\n\t@cat *.out\n%.out: %.in\n\t@echo made $@; cp $< $@\n"
PROJECT = {"Makefile": File(MAKEFILE), "a.in": File(b"1\n"), "b.in": File(b"2\n")}
SERVER = """$| = 1; $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1); print $server->sockport;
print {$server->accept} "served"; print STDERR " down"; exit 3"""


@pytest.fixture
def session(start):
    return Session(start(), "tree")


def make(session, tree):
    session.put(tree)
    done = session.run(["make"])
    need(done.code != 127, "make")
    session.keep()
    return done.text


def test_make_builds_only_what_changed_also_on_the_way_back(session):
    assert make(session, PROJECT) == "made a.out\nmade b.out\n1\n2\n"
    assert make(session, PROJECT) == "1\n2\n"
    assert make(session, PROJECT | {"a.in": File(b"33\n")}) == "made a.out\n33\n2\n"
    assert make(session, PROJECT) == "made a.out\n1\n2\n"
    assert make(session, PROJECT | {"c.in": File(b"4\n")}) == "made c.out\n1\n2\n4\n"


def test_output_goes_with_a_deleted_source_a_moved_link_or_a_stopped_build(session):
    make(session, PROJECT | {"c.in": File(b"a.in", LINK)})
    time = sh(session, "stat -c %y a.in").text
    assert make(session, PROJECT | {"c.in": File(b"b.in", LINK)}).endswith("1\n2\n2\n")
    assert make(session, PROJECT).endswith("b.out\n1\n2\n")
    sh(session, "echo half >a.out; yes")
    session.keep()
    assert make(session, PROJECT).endswith("b.out\n1\n2\n")
    assert sh(session, "stat -c %y a.in").text == time


def test_versions_of_one_size_never_share_a_second_while_there_is_output(session):
    seconds = set()
    for data in (b"1\n", b"2\n", b"1\n"):
        make(session, PROJECT | {"a.in": File(data)})
        seconds.add(sh(session, "stat -c %Y a.in").text)
    assert len(seconds) == 3


def test_reset_gives_the_folder_as_it_was_kept(session):
    listing = r"find . -mindepth 1 -printf '%p %m %T@\n' | sort; cat *.in *.out; ls -A ~"
    make(session, PROJECT)
    before = sh(session, listing)
    sh(session, "echo x >a.in; echo x >b.out; rm a.out; mkdir -p new/deep ~/x; chmod 0 new")
    session.reset()
    assert sh(session, listing) == before


def test_put_restores_what_a_build_changed_and_clears_output_that_is_in_the_way(session):
    session.put({"a": File(b"1"), "d/b": File(b"2")})
    sh(session, "echo x >a; mv d e; ln -s e d; mkdir f; echo x >f/g")
    session.keep()
    session.put({"a": File(b"1"), "d/b": File(b"2"), "f": File(b"3")})
    assert sh(session, "find . ! -type d | sort; cat a d/b f").text == "./a\n./d/b\n./f\n123"


def test_a_snapshot_holds_each_kind_of_change_and_nothing_else(session):
    tree = {name: File(name.encode()) for name in ("same", "edited", "mode", "gone", "now-folder", "x/f", "y/f")}
    session.put(tree | {"module": File(b"0" * 40, SUBMODULE)})
    assert session.snapshot() == Changes({}, [], [])
    script = """touch same; cp -p edited ~/old; printf EDITED >edited; touch -r ~/old edited; chmod +x mode
        rm gone now-folder; mkdir now-folder; printf in >now-folder/f; chmod 0 now-folder/f now-folder
        mv x z; mv y x; mv z y; ln -s "$HOME" link; ln edited twin; mkfifo pipe; truncate -s 1G sparse; echo >ignored
        for name; do printf %s "$name" >"./$name"; done"""
    assert sh(session, script, *ODD[1:]).text == ""
    written = {name: File(os.fsencode(name)) for name in ODD[1:]} | {
        "edited": File(b"EDITED"),
        "twin": File(b"EDITED"),
        "mode": File(b"mode", EXECUTABLE),
        "now-folder/f": File(b"in"),
        "x/f": File(b"y/f"),
        "y/f": File(b"x/f"),
        "link": File(session.sandbox.home.encode(), LINK),
    }
    assert session.snapshot(lambda path: path != "ignored") == Changes(
        written, ["gone", "now-folder"], ["pipe", "sparse"]
    )


def test_a_snapshot_is_bounded_by_its_own_size_and_not_by_the_output_limit(session):
    session.put({"a": File(b"")})
    sh(session, "head -c 2M /dev/zero >a; seq 300 | xargs touch; echo >new")
    changes = session.snapshot(max_bytes=2**21)
    assert (changes.written["a"].data, len(changes.written), changes.skipped) == (bytes(2**21), 301, ["new"])


def test_a_shell_that_warns_of_a_missing_locale_disturbs_nothing(session):
    session.sandbox.variables["LC_ALL"] = "xx_XX.UTF-8"
    session.put({"a": File(b"1"), "b": File(b"2")})
    session.run(["rm", "a"])
    assert session.snapshot() == Changes({}, ["a"], [])


def test_a_link_in_place_of_the_whole_tree_is_not_followed(session):
    session.put({"a": File(b"1")})
    sh(session, "cd ..; mv tree other; echo 2 >other/a; ln -s other tree")
    assert session.snapshot() == Changes({}, ["a"], [])
    session.reset()
    assert sh(session, "cat a ../other/a").text == "12\n"


@isolating
@pytest.mark.parametrize("flood", ["processes", "every folder"])
def test_a_flood_loses_neither_an_edit_nor_a_started_process(session, flood):
    session.put({"a": File(b"1")})
    server = session.start(["sleep", "600"])
    limit, script = FLOODS[flood]
    assert sh(session, f"echo 2 >a; {script}", timeout=2 if limit == "processes" else 120).limit == limit
    assert session.snapshot(max_bytes=100).written == {"a": File(b"2\n")}
    assert server.exit_code() is None


def test_a_started_process_serves_later_commands_and_its_end_is_seen(session):
    need(session.run(["perl", "-MIO::Socket", "-e1"]).code == 0, "perl")
    server = session.start(["perl", "-MIO::Socket", "-e", SERVER])
    port = wait_for(server.output, "its port", 30)
    assert sh(session, "sleep 600", timeout=0.1).limit == "time"
    assert server.exit_code() is None
    assert sh(session, 'cat <"/dev/tcp/127.0.0.1/$1"', port.decode(), timeout=30).text == "served"
    assert wait_for(server.exit_code, "its end", 30) == 3
    assert (server.output(), server.exit_code()) == (port + b" down", 3)


def test_only_the_end_of_a_started_process_output_is_stored(session):
    server = session.start(["bash", "-c", "head -c 2M /dev/zero; echo last; exit 1"])
    wait_for(server.exit_code, "its end", 30)
    assert server.output() == bytes(2**18) + b"last\n"


def test_what_was_started_ends_with_the_session_and_what_a_run_left_ends_at_once(ready, session):
    need(sys.platform == "linux", "/proc")
    stays, goes, leave = unique_seconds(), unique_seconds(), "" if ready.name == "host" else "setsid"
    script = f'({leave} sleep "$1" & echo $! >pid); until [ "$(cat /proc/$(cat pid)/comm)" = sleep ]; do :; done'
    session.start(["bash", "-c", f'{leave} sleep "$0" &', stays])
    wait_for(lambda: processes_with(stays), "its start", 30)
    assert sh(session, script, goes, timeout=60).code == 0
    wait_for(lambda: not processes_with(goes), "its end", 30)
    assert processes_with(stays)
    session.close()
    wait_for(lambda: not processes_with(stays), "its end", 30)


@isolating
@pytest.mark.parametrize(
    "script", ["for _ in {1..80}; do sleep 600 & done; wait", "head -c 400M /dev/zero | tail -n 1"]
)
def test_limits_hold_for_a_started_process(session, script):
    server = session.start(["bash", "-c", script])
    assert wait_for(server.exit_code, "its end", 60) == 137
    assert session.run(["echo", "next"]).output == b"next\n"


def test_files_that_were_only_rewritten_crowd_out_no_edit(session):
    session.put({"big": File(b"x" * 5000), "edited": File(b"y" * 6000)})
    session.run(["sh", "-c", "sed -i s/z/z/ big; echo >>edited"])
    changes = session.snapshot(max_bytes=100)
    assert (list(changes.written), changes.skipped) == (["edited"], [])
