"""Find a model in a folder, on the hub or in the hub's cache."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
)

from harness.errors import InputError
from harness.store.folder import digest, file_digest

REMEDY = "Check the name, or give a local folder with --set model=PATH."


class Found(NamedTuple):
    folder: Path
    revision: str
    """The hub's commit, or a digest of a folder's files."""
    source: str
    """What to load from so that missing files are downloaded, where that is possible."""


@cache
def find_model(model: str) -> Found:
    if (folder := Path(model)).is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"{model} has no config.json. Give a folder from save_pretrained.")
        files = sorted(file for file in folder.iterdir() if file.is_file())
        return Found(folder, digest({file.name: file_digest(file) for file in files}), model)
    obstacle = _obstacle(model)
    try:
        config = hf_hub_download(model, "config.json", local_files_only=bool(obstacle))
    except (EntryNotFoundError, HfHubHTTPError, HFValidationError) as error:
        cause = obstacle or f"its download failed ({error}). {REMEDY}"
        raise InputError(f"Cannot find the model '{model}': {cause}") from None
    snapshot = Path(config).parent
    return Found(snapshot, snapshot.name, str(snapshot) if obstacle else model)


def _obstacle(model: str) -> str | None:
    """Asks the hub once. A download would try again for half a minute before using its cache."""
    try:
        get_hf_file_metadata(hf_hub_url(model, "config.json"), timeout=10)
    except GatedRepoError:
        return "it is gated. Accept its terms on the hub, and run `hf auth login`."
    except HFValidationError:
        return f"there is no such folder. {REMEDY}"
    except Exception as error:  # the HTTP client's errors have no class in common with the hub's
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            return f"it is no folder here, and the hub has none of that name. {REMEDY}"
        return f"it is no folder here, and the hub cannot be reached. {REMEDY}"
    return None
