import base64
import os
import signal
import time

import pytest

from kindpull import InfrastructureError, UsageError
from kindpull._config.settings import Settings
from kindpull._config.tools import KIND
from kindpull._host import packages
from kindpull._host.commands import CommandError, run
from kindpull._host.locks import FileLock
from kindpull._host.redaction import Redactor, mask_known_shapes, new_password
from kindpull._host.signals import Interrupted, interruptible, uninterrupted
from kindpull._host.waiting import NotYet, wait_for


def test_a_failed_command_can_be_pasted_and_hides_credentials():
    password = new_password()

    with pytest.raises(CommandError) as error:
        run(["sh", "-c", "cat >&2; exit 4"], stdin=f"bad {password}", timeout=10)

    assert str(error.value) == "`sh -c 'cat >&2; exit 4'` exited with 4:\n  bad [redacted]"


def test_a_command_that_overruns_is_ended_with_its_children():
    with pytest.raises(CommandError, match=r"did not finish in 0\.5 s:\n  still here"):
        # Were the child left alive, it would hold the pipe open and this output would be lost.
        run(["sh", "-c", "echo still here; sleep 600 & wait"], timeout=0.5)


def test_a_wait_says_what_it_waited_for_and_last_saw():
    def attempt():
        raise NotYet("it is Pending")

    with pytest.raises(InfrastructureError, match=r"0\.1 s for the pod\. Last seen: it is Pending"):
        wait_for("the pod", attempt, timeout=0.1)


@pytest.mark.parametrize("prefix", ["", "u", "us", "user:"])
def test_a_credential_is_hidden_wherever_it_lies_in_base64(prefix):
    redact = Redactor(["correct horse battery"]).redact
    encoded = base64.b64encode(f"{prefix}correct horse battery!".encode()).decode()

    before, mask, after = redact(encoded).partition("[redacted]")

    assert mask
    assert len(before) <= len(prefix) * 4 // 3 + 1
    assert len(after) <= 6


def test_sharers_of_a_lock_keep_out_an_exclusive_holder(tmp_path):
    first, second, writer = (FileLock(tmp_path / "a" / "lock") for _ in range(3))

    assert first.try_acquire(shared=True)
    assert second.try_acquire(shared=True)
    first.release()
    assert not writer.try_acquire()
    second.release()
    assert writer.try_acquire()
    assert not first.try_acquire(shared=True)


def test_a_signal_waits_for_the_end_of_a_clean_up():
    done = []

    def clean_up():
        with interruptible(), uninterrupted():
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0)
            done.append(True)

    with pytest.raises(Interrupted) as interrupted:
        clean_up()

    assert (done, interrupted.value.exit_code) == ([True], 143)


def test_a_given_tool_is_used_only_if_it_is_suitable(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for path, version in ((old, "0.17.0"), (new, "0.32.0")):
        path.write_text(f"#!/bin/sh\necho kind v{version}")
        path.chmod(0o755)

    assert KIND.path(Settings(kind=new)) == new
    with pytest.raises(UsageError, match=r"is version 0\.17\.0\.\nName kind 0\.27 or later"):
        KIND.path(Settings(kind=old))
    with pytest.raises(UsageError, match="could not start"):
        KIND.path(Settings(kind=tmp_path / "absent"))


def test_an_interrupted_install_is_done_again(tmp_path, monkeypatch):
    def interrupted(specs, prefix, platform):
        (prefix / "half").mkdir(parents=True)
        raise KeyboardInterrupt

    monkeypatch.setenv("KINDPULL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(packages, "_install", interrupted)
    with pytest.raises(KeyboardInterrupt):
        packages.install(["tool"], "1")
    monkeypatch.setattr(
        packages, "_install", lambda _, prefix, __: (prefix / "bin").mkdir(parents=True)
    )

    prefix = packages.install(["tool"], "1").parent

    assert sorted(path.name for path in prefix.iterdir()) == [".finished", "bin"]


@pytest.mark.parametrize("before", ["", "u:", "user:", "auth"])
def test_kindpulls_own_passwords_are_masked_with_nothing_remembered(before):
    encoded = base64.b64encode(f"{before}{new_password()}".encode()).decode()
    digest = "sha256:" + "0f" * 32

    assert mask_known_shapes(f"x{encoded} {digest}") == f"[redacted] {digest}"


def test_one_redactor_knows_nothing_of_anothers_values():
    Redactor(["open-sesame"])

    assert Redactor().redact("open-sesame") == "open-sesame"
