"""From a frame on the GPU to the model's input."""

from pathlib import Path

import torch
from cameras import Frame
from profiles import CameraProfile

from memclinic import Kernel

SOURCE = Path(__file__).with_name("nv12.cu")
to_planes = Kernel(SOURCE.read_text(), "nv12_to_planes", str(SOURCE))


class ImageConverter:
    """Works on the current stream, which must be the same at every call."""

    def __init__(self) -> None:
        self.pixels = torch.empty(0)

    def convert(
        self, surface: torch.Tensor, frame: Frame, region: tuple[int, ...], profile: CameraProfile
    ) -> torch.Tensor:
        _, _, width, height = region
        if len(self.pixels) < 3 * height * width:
            self.pixels = torch.empty(3 * height * width, device="cuda")
        image = self.pixels[: 3 * height * width].view(3, height, width)
        planes = [surface.data_ptr() + offset for offset in frame.plane_offsets()]
        tables = profile.curve_address, profile.masks_address, profile.mask_count
        arguments = *planes, frame.pitch, *region, *tables, image
        blocks = (height * width + 255) // 256
        to_planes.launch(blocks, 256, *arguments, stream=torch.cuda.current_stream())
        if profile.turns:
            image = torch.rot90(image, profile.turns, (1, 2)).contiguous()
        return image
