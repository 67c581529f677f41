"""The exports of labelling platforms. Each module has `recognises` and `read`."""

from crowdgp.readers.parts import Answers, Options, Table
from crowdgp.readers.platforms import (
    appen,
    argilla,
    doccano,
    google_forms,
    label_studio,
    mturk,
    prodigy,
    qualtrics,
    toloka,
    zooniverse,
)

# Those with the surest marks come first.
PLATFORMS = (
    *(mturk, toloka, zooniverse, label_studio, appen, prodigy, argilla, qualtrics),
    *(doccano, google_forms),
)


def read_platform(table: Table, options: Options) -> Answers | None:
    for platform in PLATFORMS:
        if platform.recognises(table, options):
            try:
                return platform.read(table, options)
            except (KeyError, TypeError, AttributeError, IndexError) as error:
                raise ValueError(
                    f"It has the fields of a {platform.NAME} export, but not its structure "
                    f"({error!r})."
                ) from error
    return None
