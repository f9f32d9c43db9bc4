import pytest

from clearway import InputError
from clearway.street.sources.text import read_text

STREETS = ["Côte-des-Neiges & René-Lévesque", "Cañada Rd", "Straße", "Main \N{EN DASH} 1st", "É", "Main"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("street", STREETS)
@pytest.mark.parametrize("rows", [0, 3, 3000])
def test_one_street_name_among_numbers(tmp_path, encoding, street, rows):
    numbers = '="0700",*,*,12,,,,,,\r\n' * rows
    text = f"{numbers}Location,{street}\r\n{numbers}"
    (tmp_path / "file.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file.csv") == text


def test_bytes_that_are_not_text(tmp_path):
    (tmp_path / "file.csv").write_bytes(bytes(range(255)))
    with pytest.raises(InputError, match="is not text"):
        read_text(tmp_path / "file.csv")
