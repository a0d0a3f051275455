"""Takes requests, and queues their work on the GPU."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import torch
from analytics import CameraHistory
from cameras import Frame
from convert import ImageConverter
from model import Model
from profiles import CameraProfile
from replies import Pending, send_back, send_bulk, send_preview
from staging import StagingRing


@dataclass(frozen=True)
class Streams:
    main: torch.cuda.Stream = field(default_factory=torch.cuda.default_stream)
    urgent: torch.cuda.Stream = field(default_factory=lambda: torch.cuda.Stream(priority=-1))
    upload: torch.cuda.Stream = field(default_factory=torch.cuda.Stream)
    download: torch.cuda.Stream = field(default_factory=torch.cuda.Stream)
    preview: torch.cuda.Stream = field(default_factory=torch.cuda.Stream)


class Server:
    def __init__(self, model: Model, streams: Streams) -> None:
        self.model, self.streams = model, streams
        self.profiles: dict[str, CameraProfile] = defaultdict(CameraProfile)
        self.histories: dict[str, CameraHistory] = defaultdict(CameraHistory)
        self.staging = StagingRing(streams.upload)
        self.converters = {False: ImageConverter(), True: ImageConverter()}

    def submit(
        self,
        camera: str,
        frame: Frame,
        *,
        region: tuple[int, ...] | None = None,
        urgent: bool = False,
        heatmap: bool = False,
        preview: bool = False,
        motion: bool = False,
        watch: tuple[int, ...] | None = None,
    ) -> dict[str, Pending]:
        left, top, width, height = region = region or (0, 0, frame.width, frame.height)
        right, bottom = left + width, top + height
        if not (0 <= left < right <= frame.width and 0 <= top < bottom <= frame.height):
            raise ValueError(f"the region {region} does not lie inside the frame")
        if urgent and (motion or watch):
            raise ValueError("an urgent request cannot use the camera's history")

        lane = self.streams.urgent if urgent else self.streams.main
        surface = self.staging.upload_bytes(frame.data, lane)
        with torch.cuda.stream(lane):
            image = self.converters[urgent].convert(surface, frame, region, self.profiles[camera])
            responses = self.model.respond(image)
            reply = {"scores": send_back(responses.mean((1, 2)))}
            if heatmap:
                reply["heatmap"] = send_bulk(responses, self.streams.download)
            if preview:
                reply["preview"] = send_preview(surface, frame, self.streams.preview)
            if motion:
                reply["motion"] = send_back(self.histories[camera].motion(image))
            if watch:
                self.histories[camera].sample(responses, *watch)
        return reply

    def trace(self, camera: str) -> np.ndarray:
        with torch.cuda.stream(self.streams.main):
            return self.histories[camera].trace()
