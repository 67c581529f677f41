"""Finding a dataset's raw files: in a mirror, in the cache, or at their pinned addresses."""

import os
from pathlib import Path

import pooch
from requests import RequestException

REGISTRY = Path(__file__).with_name("registry.txt")


def open_cache(registry: Path = REGISTRY) -> pooch.Pooch:
    store = pooch.create(pooch.os_cache("crowdgp"), "", env="CROWDGP_CACHE", retry_if_failed=2)
    store.load_registry(registry)
    return store


def fetch(name: str, registry: Path = REGISTRY) -> Path:
    """The local path of a registered file, with its checksum verified.

    `CROWDGP_DATA` names a mirror, which is only read. Downloads go to `CROWDGP_CACHE`, or to
    the user's cache folder.
    """
    store = open_cache(registry)
    url, mirror = store.get_url(name), os.environ.get("CROWDGP_DATA")
    if mirror and (mirrored := Path(mirror, name)).is_file():
        if pooch.file_hash(mirrored) != store.registry[name]:
            raise ValueError(f"{mirrored} has the wrong checksum. Replace it with {url}")
        return mirrored
    try:
        return Path(store.fetch(name))
    except ValueError as error:
        raise ValueError(f"{url} has the wrong checksum, so {name} was not kept.") from error
    except RequestException as error:
        problem = f"{name} is needed, and downloading it failed ({error})."
        places = f"{store.abspath / name}, or as {name} in the folder that CROWDGP_DATA names"
        raise OSError(f"{problem} Get it from {url} and save it as {places}.") from None
    except OSError as error:
        fix = "Set CROWDGP_CACHE to another folder."
        raise OSError(f"The cache {store.abspath} cannot be written ({error}). {fix}") from None
