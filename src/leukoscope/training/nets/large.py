"""The large classifier: any timm backbone, on flat colour with the haze taken out."""

import timm
import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from leukoscope.imaging.light import GLASS
from leukoscope.models.window import LARGE_WINDOW_PX
from leukoscope.training.nets.backbone import BackboneNet
from leukoscope.training.nets.small import window_middle

LARGE_BACKBONE = "vit_small_patch14_dinov2.lvd142m"

#: How far below glass, as a share of it, the middle of a clearly imaged cell lies in green light.
_USUAL_DEPTH = 0.65
#: Shares of a transformer's patches, from the middle outward: always seen, and seen in training.
_CORE, _DRAWN = 0.5, 0.125
#: The rest are the window's corners. Leaving them out saves time and costs no accuracy.
_DISC = 0.6875


class _Disc(nn.Module):
    """Passes on a transformer's middle patches. In training, only some of the outer ones."""

    order: Tensor

    def __init__(self, side: int, prefix: int) -> None:
        super().__init__()
        offsets = (torch.arange(side) - (side - 1) / 2) ** 2
        outward = (offsets[:, None] + offsets).flatten().argsort(stable=True)
        kept = outward[: round(_DISC * side**2)] + prefix
        self.register_buffer("order", torch.cat([torch.arange(prefix), kept]), persistent=False)
        self._core, self._drawn = prefix + round(_CORE * side**2), round(_DRAWN * side**2)

    def forward(self, tokens: Tensor) -> Tensor:
        if not self.training:
            return tokens[:, self.order]
        core, rim = self.order[: self._core], self.order[self._core :]
        return tokens[:, torch.cat([core, rim[torch.randperm(len(rim))[: self._drawn]]])]


class LargeNet(BackboneNet):
    """A pretrained backbone and a linear layer, for windows of ``LARGE_WINDOW_PX``."""

    middle: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, classes: int, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__(classes, backbone, LARGE_WINDOW_PX, pretrained=pretrained)
        if isinstance(self.backbone, VisionTransformer):
            side, prefix = self.backbone.patch_embed.grid_size[0], self.backbone.num_prefix_tokens
            self.backbone.patch_drop = _Disc(side, prefix)  # type: ignore[assignment]
            # With so few patches, PyTorch's fused attention takes a third of a step on a CPU.
            for block in self.backbone.blocks:
                block.get_submodule("attn").fused_attn = False  # type: ignore[assignment]
        nn.init.zeros_(self.head.weight)
        middle = functional.interpolate(window_middle()[None, None], LARGE_WINDOW_PX)
        self.register_buffer("middle", middle / middle.sum(), persistent=False)
        for name in ("mean", "std"):
            values = torch.tensor(timm.get_pretrained_cfg_value(backbone, name))
            self.register_buffer(name, values[:, None, None], persistent=False)

    def embed(self, images: Tensor) -> Tensor:
        """Return the embedding of each window."""
        below = 1 - images.permute(0, 3, 1, 2).float() / GLASS
        # Stray light scales every colour's distance from glass alike, so one factor undoes it.
        power = (below[:, 1:2].relu().square().square() * self.middle).sum((2, 3), keepdim=True)
        gain = (_USUAL_DEPTH + 0.1) / (power.sqrt().sqrt() + 0.1)
        colour = (1 - gain * below) * (GLASS / 255)
        embeddings: Tensor = self.backbone((colour - self.mean) / self.std)
        return embeddings
