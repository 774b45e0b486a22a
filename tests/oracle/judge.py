"""Compares printed figures with the truth."""

import json

from oracle.model import Range
from support import COMMAND, run

SAMPLE_INTERVAL = 2048
UNSEEN = 15 * SAMPLE_INTERVAL  # blocks of so many bytes in all may have had no sample
ROUNDING = 1e-6  # of a decimal in JSON

# A printed error of samples is a 95% interval. So one figure may be out by this many times as much,
# which is 5 standard deviations, and test_oracle.py checks how often they are out at all.
CHANCE = 2.6


class Judge:
    def __init__(self, directory):
        self.directory = directory
        self.faults = []
        self.figures = self.estimates = self.estimates_outside = 0
        self.is_sampled = False
        self.topic = ""

    def command(self, *words):
        self.topic = " ".join(map(str, words))
        return run(COMMAND, *words, cwd=self.directory)

    def document(self, verb, *words):
        result = self.command(verb, "--format", "json", "--top", "all", "--no-auto-skip", *words)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def that(self, holds, what):
        self.figures += 1
        if not holds:
            self.faults.append(f"{self.topic}: {what}")

    def exact(self, what, printed, truth, error=0, unseen=None):
        """A figure that does not depend on samples, so nothing is `unseen`."""
        slack = error + ROUNDING * (1 + abs(printed) * 1e-6)
        self.that(truth.low - slack <= printed <= truth.high + slack,
                  f"{what} is {printed} ±{error}, and not {truth.low} to {truth.high}")

    def amount(self, what, printed, truth, error=0, unseen=0):
        """A figure of the heap. `unseen` is how much the notes say that sampling may miss."""
        if not self.is_sampled:
            return self.exact(what, printed, truth, error)
        if error and truth.low > unseen:
            self.estimates += 1
            self.estimates_outside += not truth.low - error <= printed <= truth.high + error
        self.exact(what, printed, truth, CHANCE * error + unseen)

    def absent(self, what, truth, error=0):
        """The bytes of a site that has no row."""
        self.amount(f"{what}, which has no row,", 0, truth, error, unseen=UNSEEN)


def divided(amount, by):
    return Range(amount.low / by.high if by.high else 0,
                 amount.high / by.low if by.low else float("inf"))


def difference(later, earlier):
    return Range(later.low - earlier.high, later.high - earlier.low)
