"""One sample, interpreted: its answers, its findings, and the state of its review."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from leukoscope.core.arrays import Array
from leukoscope.core.entries import COMMENT, FEATURES
from leukoscope.core.findings import Finding
from leukoscope.core.records import Evidence, Notes, Signature
from leukoscope.core.taxonomy import Taxonomy
from leukoscope.core.words import counted
from leukoscope.interpret.answers import Answers, answer
from leukoscope.interpret.by_eye import by_eye
from leukoscope.interpret.cells import Cells, ImageResult, image_results
from leukoscope.interpret.differential import Differential, differential
from leukoscope.interpret.doubt import sample_doubt, sample_warning
from leukoscope.interpret.film import FilmAnswers
from leukoscope.interpret.notices import image_notices, run_notices, scale_notice
from leukoscope.interpret.platelets import platelets
from leukoscope.interpret.red_cells import red_cells
from leukoscope.interpret.signing import result_hash

#: Each finding, by the name of its CSV file. It is given the answers and the sample's doubt.
FINDINGS: dict[str, Callable[[Answers, str | None], Finding]] = {
    "differential": differential,
    "red_cells": red_cells,
    "platelets": platelets,
    "by_eye": by_eye,
}


def interpret(evidence: Evidence) -> "Sample":
    """Derive every answer for a sample. Nothing else decides anything about one."""
    return Sample(answer(evidence))


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """The images of one folder, or one slide."""

    answers: Answers

    def __repr__(self) -> str:
        return f"Sample(name={self.name!r})"

    def __eq__(self, other: object) -> bool:
        parts = ("images", "notes", "findings")
        return isinstance(other, Sample) and all(
            getattr(self, part) == getattr(other, part) for part in parts
        )

    def __hash__(self) -> int:
        return hash(self.result)

    @property
    def evidence(self) -> Evidence:
        """What it is derived from."""
        return self.answers.evidence

    @property
    def name(self) -> str:
        """The name of its folder or slide."""
        return self.evidence.name

    @property
    def notes(self) -> Notes:
        """What has befallen it, besides its images and labels."""
        return self.evidence.notes

    @property
    def taxonomy(self) -> Taxonomy:
        """The labels of its run, with the user's own."""
        return self.answers.taxonomy

    @property
    def identifiers(self) -> dict[str, str]:
        """Whose it is, as far as that was given: ``patient``, ``born`` and so on."""
        return self.notes.identifiers

    @property
    def counts(self) -> Counter[str]:
        """The number of cells with each label."""
        return self.answers.counts

    @property
    def white_cells(self) -> int:
        """The number of cells in the 100%."""
        return self.answers.white_cells

    @property
    def to_review(self) -> int:
        """The number of cells that still need a look."""
        return self.answers.to_review

    @cached_property
    def images(self) -> tuple[ImageResult, ...]:
        """Its images, each with its cells."""
        return tuple(image_results(self.answers))

    @cached_property
    def cells(self) -> Cells:
        """Its cells, counted or not."""
        return Cells.of((c for image in self.images for c in image.cells), self.evidence.provenance)

    @cached_property
    def repeats(self) -> Cells:
        """Further sightings of its cells, which are not counted."""
        return Cells(cell for image in self.images for cell in image.repeats)

    @cached_property
    def excluded(self) -> Cells:
        """The cells that a reviewer took out of the count."""
        return Cells(cell for image in self.images for cell in image.excluded)

    @cached_property
    def findings(self) -> dict[str, Finding]:
        """Each of its results."""
        return {name: find(self.answers, self.doubt) for name, find in FINDINGS.items()}

    @property
    def flags(self) -> tuple[str, ...]:
        """What is abnormal in it, each in a few words."""
        return tuple(flag for finding in self.findings.values() for flag in finding.flags)

    @property
    def comment(self) -> str:
        """A reviewer's own words on the film."""
        return str(self.notes.entries.get(COMMENT, ""))

    @property
    def film(self) -> FilmAnswers:
        """Its red cells and platelets, one by one."""
        return self.answers.film

    @property
    def differential(self) -> Differential:
        """Its rows of ``differential.csv``."""
        return Differential(self.findings["differential"].table)

    @cached_property
    def result(self) -> str:
        """A hash of all that a signer vouches for."""
        return result_hash(self.answers)

    @cached_property
    def signature(self) -> Signature | None:
        """The latest sign-off of the result that it now has, if there is one."""
        return next((s for s in self.notes.signatures[::-1] if s.result == self.result), None)

    @cached_property
    def doubt(self) -> str | None:
        """Why it is unfamiliar as a whole, so that its shares mean little; None if it is not.

        A person lifts the doubt by looking at every cell that needs it.
        """
        return self._unless_checked(sample_doubt)

    def _unless_checked(self, judge: Callable[[Array, Array, Taxonomy], str | None]) -> str | None:
        answers, listed = self.answers, self.answers.listed
        if self.evidence.provenance.drawn or not self.to_review or self.signature:
            return None
        return judge(answers.model_label[listed], answers.model_reasons[listed], self.taxonomy)

    @property
    def summary(self) -> str:
        """How much was counted, in a line."""
        images = self.evidence.images
        slides = sum(image.region is not None for image in images)
        parts = ["a slide" if slides == 1 else counted(slides, "slide")] * bool(slides)
        if len(images) > slides or not slides:
            parts.append(counted(len(images) - slides, "image"))
        where = " and ".join(parts)
        white, review = counted(self.white_cells, "white cell"), f"{self.to_review:,} to review"
        return f"{'unfamiliar; ' if self.doubt else ''}{white} in {where}; {review}"

    @property
    def review_state(self) -> str:
        """How far people have checked it, with any signer's comment."""
        own = self.answers.checked[~self.answers.repeat]
        cells = f"{int(own.sum()):,} of {counted(len(own), 'cell')} confirmed or corrected"
        if not self.notes.signatures:
            graded = self.notes.entries.keys() & {*FEATURES, COMMENT}
            begun = own.any() or graded or self.evidence.film_corrections
            unseen = "Not reviewed: every label is a model's answer."
            return f"In review, not signed: {cells}." if begun else unseen
        last = self.signature or self.notes.signatures[-1]
        state = (
            "Signed" if self.signature else "Reopened: the result has changed since it was signed"
        )
        when = f"{datetime.fromisoformat(last.time):%Y-%m-%d %H:%M} UTC"
        comment = f" Comment: “{last.comment}”" if last.comment else ""
        if self.evidence.surveys and not self.evidence.film_corrections:
            cells += ", but no red cell or platelet"
        return f"{state} by {last.name}, {when}; {cells}.{comment}"

    @property
    def scale(self) -> str | None:
        """The scale at which it was counted, in a sentence; None if no image was."""
        return scale_notice(self.evidence)

    @property
    def notices(self) -> tuple[str, ...]:
        """What to know before reading its findings, with any doubt or warning first."""
        return (
            *filter(None, [self.doubt or self._unless_checked(sample_warning)]),
            *run_notices(self.evidence),
            *(notice for finding in self.findings.values() for notice in finding.notices),
            *image_notices(self.answers),
        )
