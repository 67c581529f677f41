import ast
import re

import pytest

from crowdgp import read_annotations


@pytest.fixture
def save(tmp_path):
    def write(content, name="votes.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def votes():
    return lambda y: sorted(y.to_frame().to_numpy().tolist())


@pytest.fixture
def follow():
    """Expect a refusal, check that each option that it offers reads the file, and return them."""

    def readings(source, cause, **options):
        with pytest.raises(ValueError, match=cause) as refusal:
            read_annotations(source, **options)
        offers = re.findall(r"(?:`\w+=[^`]+` ?)+", str(refusal.value))
        offers = [dict(re.findall(r"`(\w+)=([^`]+)`", offer)) for offer in offers]
        assert offers
        return [
            read_annotations(source, **options | {k: ast.literal_eval(v) for k, v in offer.items()})
            for offer in offers
        ]

    return readings
