"""Finds the files of a published model."""

from pathlib import Path

import ricci as rc


def file_of(model: str, name: str) -> Path:
    """`model` is a folder, or else a name on the Hugging Face Hub, whose files are then cached."""
    if Path(model).is_dir():
        if not (path := Path(model, name)).is_file():
            raise rc.Error(f"the folder {model} has no {name}")
        return path
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise rc.Error(f"{model} is no folder\n  to download it, install huggingface_hub") from None
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:
        raise rc.Error(
            f"{model} is no folder, and its {name} cannot be downloaded\n  {error}"
        ) from None
