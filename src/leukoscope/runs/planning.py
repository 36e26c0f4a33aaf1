"""What is left of a job to do, in a store that may have been used."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from leukoscope.core.errors import RunFolderError
from leukoscope.core.records import Status
from leukoscope.runs.arranged import as_arranged
from leukoscope.runs.folder import OVERWRITE
from leukoscope.runs.identity import match_samples
from leukoscope.runs.job import Job
from leukoscope.runs.kept_frames import with_frames_in_order
from leukoscope.sources.folders import digest, is_there, stamp
from leukoscope.sources.inputs import Source, dropped_copy, stored_path
from leukoscope.store.plan import PlannedImage
from leukoscope.store.store import Store


def stamp_of(source: Source) -> str | None:
    """Return what tells whether a source has changed; None if nothing can."""
    return stamp(source.content) if isinstance(source.content, Path) else None


def begin(store: Store, job: Job) -> list[Source]:
    """Make the store ready for ``job``, and return the sources that are still to be counted.

    Raises
    ------
    RunFolderError
        If that would replace results which the user has not asked to replace. Nothing is changed.
    """
    asked, job = job, as_arranged(store, job)
    job = with_frames_in_order(store, job, asked)
    wanted = {source.name: source for source in job.sources}
    by_sample, paths = defaultdict(list), defaultdict(set)
    for each in job.sources:
        by_sample[each.sample].append(each)
        path = each.path or ""
        paths[os.path.dirname(path)].add(path)
    with store.change():
        joined = store.run.exists and store.run.provenance().join_repeats
        afresh, before = _settle_run(store, job, asked.key), store.plan.images()
        _refuse_pooling(store, asked, job, before)
        unchanged = {
            image.image: image
            for image in before
            if image.stamp
            and image.wanted
            and image.image in wanted
            and image.stamp == stamp_of(wanted[image.image])
        }

        @cache
        def digest_of(source: Source) -> str | None:
            if known := unchanged.get(source.name):
                return known.digest
            return digest(source.content) if isinstance(source.content, Path) else None

        for image in before:
            source = wanted.get(image.image)
            spared = job.overwrite or not image.status or (job.adding and not source)
            spared = spared or bool(image.path and image.path in job.passed_over)
            if not (spared or _may_replace(image, source, paths, digest_of)):
                raise RunFolderError(
                    f"{store.folder} already holds a count of other images, such as "
                    f"{image.path or image.image}. Choose another folder, or name the earlier "
                    f"images too. With {OVERWRITE}, they leave the run and these replace them."
                )
        numbers, worked_on = _settle_samples(store, job, by_sample, before, digest_of)
        losers = _follow_sheet(store, job, before, numbers, digest_of) if job.sheet else set()
        if afresh:
            store.plan.outdate_taken_out()
        done, changed = _settle_images(store, job, numbers, {} if afresh else unchanged)
        changed |= {name for name, number in numbers.items() if number in losers}
        if joined != store.run.provenance().join_repeats:
            changed |= numbers.keys()
        store.plan.place(job.sources, numbers, last=job.adding)
        left = [source for source in job.sources if source.name not in done]
        for name in dict.fromkeys([*(source.sample for source in left), *sorted(changed)]):
            store.plan.note_count(numbers[name])
            if name in worked_on:
                digests = {source.name: digest_of(source) for source in by_sample[name]}
                store.plan.follow_files(numbers[name], digests)
        if job.unmatched is not None:
            store.run.note_unmatched(job.unmatched)
        store.log.describe(job.sheet)
        store.log.set_entries(job.entries)
    return left


def _refuse_pooling(store: Store, asked: Job, job: Job, before: Sequence[PlannedImage]) -> None:
    """Keep a command that has lost its sample sheet from joining that sheet's samples."""
    if asked.sheet or not (described := store.plan.described()):
        return
    homes = {image.path: image.sample_id for image in before if image.wanted and image.path}
    first: dict[str, int] = {}
    for source in job.sources:
        home = homes.get(source.path or "")
        if home in described and first.setdefault(source.sample, home) != home:
            raise RunFolderError(
                f"{store.folder} was counted with a sample sheet, without which several of its "
                "samples would become one. Give --samples again, or choose another folder."
            )


def _follow_sheet(
    store: Store,
    job: Job,
    before: Sequence[PlannedImage],
    numbers: Mapping[str, int],
    digest_of: Callable[[Source], str | None],
) -> set[int]:
    """Move the images that a sheet gives to other samples, and return the samples that they left.

    It is the very same file, so its corrections go with it.
    """
    places = {(source.path, numbers[source.sample]) for source in job.sources}
    # The sheet may have left one out since it was corrected. A sample that has it now comes first.
    others = (i for i in before if (i.path, i.sample_id) not in places)
    leaving = {i.path: i for i in sorted(others, key=lambda i: i.wanted)}
    moves: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
    for source in job.sources:
        image = leaving.get(source.path)
        if image and image.digest and image.digest == digest_of(source):
            moves[image.sample_id, numbers[source.sample]][image.id] = source.name
    return {old for (old, new), images in moves.items() if store.move.reassign(images, old, new)}


def _settle_run(store: Store, job: Job, key: str) -> bool:
    """Record how the run is made, and tell whether every image must be counted again."""
    new, afresh = job.provenance, True
    if store.run.exists:
        old = store.run.provenance()
        if (differs := job.differences(old)) and not job.overwrite:
            raise RunFolderError(
                f"{store.folder} already holds a count with another {differs[0]}. Choose another "
                f"folder, or pass {OVERWRITE}, which keeps corrections."
            )
        # With --overwrite too, the same command goes on from where it was interrupted.
        afresh = bool(differs) or (job.overwrite and old.finished)
        new = new if afresh else replace(new, created=old.created)
        new = replace(new, join_repeats=old.join_repeats) if job.adding else new
    store.run.begin(new, job.model.rules, key)
    job.declare_in(store)
    return afresh


def _settle_images(
    store: Store, job: Job, samples: Container[str], unchanged: Mapping[str, PlannedImage]
) -> tuple[set[str], set[str]]:
    """Clear what is outdated. Name the images that are done, and the samples that lost one."""
    wanted, done, shrunk = {source.name for source in job.sources}, set(), set()
    for image in store.plan.images():
        if not image.wanted or image.sample not in samples:
            continue
        # The cause of a failure may have been mended.
        retry = image.status == Status.FAILED and not job.watched
        if image.image not in wanted:
            if not job.adding:
                store.plan.drop_image(image.id)
                shrunk.add(image.sample)
        elif unchanged.get(image.image) != image or retry:
            store.record.clear(image.id)
        elif image.complete:
            done.add(image.image)
    return done, shrunk


def _settle_samples(
    store: Store,
    job: Job,
    sources: dict[str, list[Source]],
    before: Sequence[PlannedImage],
    digest_of: Callable[[Source], str | None],
) -> tuple[dict[str, int], set[str]]:
    """Return the number of each of the job's samples, and the names of those with people's work."""
    present, worked_on = store.plan.samples(), store.plan.worked_on()
    untouched = {n for name, n in present.items() if job.adding and name not in sources}
    # A person who drops images on a sample has said which it is.
    named = {
        name: present[name]
        for name, own in sources.items()
        if job.adding and name in present and any(dropped_copy(store.folder, s.path) for s in own)
    }
    candidates, settled = defaultdict(list), untouched | set(named.values())
    for image in before:
        if image.sample_id in worked_on and image.sample_id not in settled:
            candidates[image.sample_id].append(image)
    others = {name: own for name, own in sources.items() if name not in named}
    matches = match_samples(store, others, candidates, digest_of)
    plain = {name: n for name, n in present.items() if name in sources and n not in worked_on}
    # One whose images a sheet gave to others has only its name left to be known by.
    emptied = store.plan.described() - {i.sample_id for i in before} if job.sheet else set()
    back = {name: n for n, name in worked_on.items() if n in emptied and name in sources}
    numbers = back | plain | matches | named
    for number in set(present.values()) - untouched - set(numbers.values()):
        store.plan.drop_sample(number)
    return {name: store.plan.name_sample(numbers.get(name), name) for name in sources}, set(matches)


def _may_replace(
    image: PlannedImage,
    source: Source | None,
    paths: Mapping[str, Collection[str]],
    digest_of: Callable[[Source], str | None],
) -> bool:
    """Tell whether a stored image is one of the job's, or was deleted from one of its folders.

    ``paths`` are the job's, by their folders.
    """
    if not image.path:
        return False
    if source is None:
        near = paths.get(os.path.dirname(image.path), ())
        return image.path in near or (bool(near) and not is_there(stored_path(image.path)))
    return source.path == image.path or (image.digest or "") == digest_of(source)
