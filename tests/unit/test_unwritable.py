"""Where kindpull cannot write, it says so plainly and leaves nothing behind."""

import os
import subprocess
import sys

import pytest

from kindpull._host.folders import write_atomically
from support.checking import predict
from support.objects import deployment, stream, write_files

# Root may write to a read-only folder, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
FULL_DISK = "ulimit -f 0; "


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path, {"api.yaml": stream(deployment("api"))})


def refusal(folder, words, before=""):
    """Returns the exit code and what was said, which must be plain and must change no file."""
    files = {each: each.read_bytes() for each in folder.iterdir()}
    line = f'{before}exec "$0" -m kindpull {words}'
    command = [*AS_A_USER, "sh", "-c", line, sys.executable]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    for word in ("Traceback", "bug", "Error", "CACHE"):
        assert word not in done.stderr
    assert {each: each.read_bytes() for each in folder.iterdir()} == files
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    "words", ["check --predict api.yaml", "audit --from api.yaml --json -", "status --json -"]
)
def test_a_closed_standard_output(folder, words):
    code, said = refusal(folder, f"{words} >&-")

    assert (code, "Standard output is closed" in said) == (2, True)


def test_init_in_a_read_only_folder(folder):
    folder.chmod(0o555)

    code, said = refusal(folder, "init")

    assert (code, f"Cannot write {folder}/kindpull.toml: Permission denied" in said) == (2, True)


def test_init_on_a_full_disk(folder):
    code, said = refusal(folder, "init", FULL_DISK)

    assert (code, "Cannot write" in said) == (2, True)


def test_a_baseline_on_a_full_disk(folder):
    predict("api.yaml", cwd=folder)  # it fills the cache

    code, said = refusal(folder, "check --predict api.yaml --write-baseline b.yaml", FULL_DISK)

    assert (code, "Could not write the baseline b.yaml" in said) == (3, True)


def test_a_failed_write_names_its_file_and_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()

    with pytest.raises(IsADirectoryError) as failed:
        write_atomically(tmp_path / "taken", "text")

    assert failed.value.filename == str(tmp_path / "taken")
    assert list(tmp_path.iterdir()) == [tmp_path / "taken"]


def test_a_file_with_the_longest_name_is_written(tmp_path):
    write_atomically(tmp_path / ("x" * 255), "text")

    assert [each.read_text() for each in tmp_path.iterdir()] == ["text"]
