"""Many fields, on all cores."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from leukoscope.core.records import ImageResult
from leukoscope.io.inputs import Source
from leukoscope.methods.model import Model
from leukoscope.pipeline.field import count_field
from leukoscope.pipeline.parallel import Progress, in_parallel

#: Whole-field pictures cost time and space, so a sample keeps only its first few.
PREVIEWS_A_SAMPLE = 12


def count_fields(
    sources: Sequence[Source],
    model: Model,
    *,
    pixel_size_um: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterator[ImageResult]:
    """Yield the result of each source, in order."""
    previews: Counter[str] = Counter()

    def count(source: Source) -> ImageResult:
        wanted = previews[source.sample] < PREVIEWS_A_SAMPLE
        return count_field(source, model, pixel_size_um=pixel_size_um, preview=wanted)

    for result in in_parallel(count, sources, workers=workers, progress=progress):
        # Workers run ahead and may make a few too many; which are kept must not hang on timing.
        full = previews[result.sample] >= PREVIEWS_A_SAMPLE
        previews[result.sample] += result.preview is not None
        yield replace(result, preview=None) if full else result
