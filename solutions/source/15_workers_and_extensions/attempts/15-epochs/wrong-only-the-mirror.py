# fails: lets_the_caller_write
import cv2
import numpy as np
import torch


def fit(image, boxes, size):
    """Resize the image, and scale its boxes (left, top, right, bottom) to match."""
    if image.shape == size:
        return image, boxes
    down, across = size[0] / image.shape[0], size[1] / image.shape[1]
    resized = cv2.resize(image, size[::-1], interpolation=cv2.INTER_NEAREST)
    return resized, boxes * torch.tensor([across, down, across, down])


def mirror(image, boxes):
    boxes = boxes.clone()
    boxes[:, [0, 2]] = image.shape[1] - boxes[:, [2, 0]]
    return image[:, ::-1], boxes


def as_floats(image):
    return np.array(image, np.float32, order="C")


def normalise(image):
    image /= 255
    return image


def drop_empty(boxes):
    keep = (boxes[:, 2:] > boxes[:, :2]).all(1)
    return boxes if keep.all() else boxes[keep]


class Detections:
    def __init__(self, load, count, size):
        self.load, self.count, self.size = load, count, size
        self.cache = {}

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if index not in self.cache:
            self.cache[index] = self.load(index)
        image, boxes = fit(*self.cache[index], self.size)
        boxes = drop_empty(boxes)
        if index % 2:
            image, boxes = mirror(image, boxes)
        return torch.from_numpy(normalise(as_floats(image))), boxes
