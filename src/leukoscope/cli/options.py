"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Images = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Image files, or folders of them.")
]
Data = Annotated[
    Path, Argument(help="Folders by class, a CSV file, or COCO, Pascal VOC or YOLO annotations.")
]
Model = Annotated[str, Option("--model", help="A shipped model's name, or a model folder.")]
RunFolder = Annotated[
    Path | None, Option("--out", help="The run folder. By default a new one, made here.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in --out.")]
PixelSize = Annotated[
    float | None,
    Option("--pixel-size", help="µm a pixel on the slide. By default measured in each image."),
]
Workers = Annotated[int | None, Option("--workers", min=1, help="Threads. By default one a core.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
