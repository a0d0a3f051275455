"""What the installer has set up for one camera."""

import numpy as np
import torch


class CameraProfile:
    def __init__(self) -> None:
        self.turns = 0
        self.tables: dict[str, torch.Tensor] = {}
        # The kernel takes a null pointer to mean that there is no such table.
        self.curve_address = self.masks_address = self.mask_count = 0

    def set_gamma(self, gamma: float) -> None:
        levels = np.linspace(0, 1, 256) ** (1 / gamma)
        curve = self.tables["curve"] = torch.from_numpy(levels).cuda().float()
        self.curve_address = curve.data_ptr()

    def set_masks(self, boxes: list[tuple[int, int, int, int]]) -> None:
        corners = torch.tensor(boxes, dtype=torch.int32).reshape(-1, 4)
        corners[:, 2:] += corners[:, :2]
        corners = corners.to("cuda")
        self.tables["masks"] = corners
        self.masks_address, self.mask_count = corners.data_ptr(), len(corners)
