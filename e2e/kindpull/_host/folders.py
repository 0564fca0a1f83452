"""Where kindpull reads its own data, and the only two folders that it writes to."""

import contextlib
import os
from importlib import resources
from pathlib import Path

import platformdirs


def data_path(relative: str) -> Path:
    """A file under the repository's `manifests/` or `registry/`, wherever the package lies."""
    return Path(str(resources.files("kindpull"))) / "_data" / relative


def cache_folder() -> Path:
    """Tools and image layers. It is safe to delete while no cluster is up."""
    return _folder("KINDPULL_CACHE_DIR", platformdirs.user_cache_path("kindpull"))


def state_folder() -> Path:
    """One subfolder for each cluster that is up."""
    return _folder("KINDPULL_STATE_DIR", platformdirs.user_state_path("kindpull")) / "clusters"


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()


def write_atomically(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    """Replace `path` so that no reader, and no crash, meets half a file.

    A failure leaves no draft behind, and its OSError names `path`.
    """
    draft = path.with_name(f".kindpull-{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode)
        draft.chmod(mode)  # the umask must not hide it from a container
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):  # it was renamed, or never made
            draft.unlink()
