"""docs/options.md against the table in the source."""

import re

from support import COMMAND, SOURCE, run


def test_the_manual_gives_every_option_and_its_default():
    listing = run(COMMAND, "run", "--help").stdout.partition("SUMAC_OPTIONS:")[2]
    real = re.findall(r"^  (\w+) .*\n +\(.*?(?:; default (\S+))?\)$", listing, re.M)
    manual = (SOURCE / "docs" / "options.md").read_text()
    documented = re.findall(r"^\| `(\w+)` \|(?: `(\S+)`)? \|", manual, re.M)
    assert len(real) > 20 and sorted(documented) == sorted(real)
