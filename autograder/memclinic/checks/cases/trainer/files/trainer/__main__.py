"""The command line."""

import argparse
import resource
from dataclasses import fields
from pathlib import Path

import cv2
import torch

from .dataset import DriveDataset
from .loading import BatchSource
from .model import SteeringModel
from .options import Options
from .recordings import angle_ranges
from .samples import write_samples
from .training import fit_model, mean_error


def preview(args, batches):
    rows = []
    for epoch in range(args.epochs):
        images, _ = next(batches.epoch(epoch))
        print(f"epoch {epoch}: the first images have a brightness of", images[:4].mean((1, 2, 3)))
        rows.append(torch.cat(list(images), dim=2))
    sheet = torch.cat(rows, dim=1).clamp(0, 1).mul(255).byte().permute(1, 2, 0).contiguous()
    cv2.imwrite("preview.png", cv2.cvtColor(sheet.numpy(), cv2.COLOR_RGB2BGR))


def model_for(args):
    plain = DriveDataset(args.clips, Options(crop=args.crop, shrink=args.shrink))
    return SteeringModel(plain[0][0].numel())


def train(args, batches):
    validation = None
    if args.validate:
        options = Options(crop=args.crop, shrink=args.shrink, dark=args.dark)
        validation = BatchSource(DriveDataset([args.validate], options), args.batch)
    state = fit_model(model_for(args), batches, args.epochs, validation, args.keep_best)
    torch.save(state, "model.pt")


def evaluate(args, batches):
    model = model_for(args)
    model.load_state_dict(torch.load("model.pt"))
    print(f"error {mean_error(model, batches):.5f}")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def parse():
    parser = argparse.ArgumentParser("trainer", description="README.md describes the options.")
    parser.add_argument("command", choices=["sample", "summary", "preview", "train", "evaluate"])
    parser.add_argument("clips", nargs="+", type=Path, metavar="PATH")
    for name, default in {"frames": 300, "epochs": 3, "batch": 8, "workers": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    for name in "skip-still cache tally shrink jitter mirror shift smudge keep-best".split():
        parser.add_argument(f"--{name}", action="store_true")
    parser.add_argument("--crop", type=int, nargs=4)
    parser.add_argument("--dark")
    parser.add_argument("--validate")
    return parser.parse_args()


def main():
    args = parse()
    if args.command == "sample":
        write_samples(args.clips[0], args.frames)
    elif args.command == "summary":
        for path, (least, mean, most) in zip(args.clips, angle_ranges(args.clips)):
            print(f"{path}: from {least:.4g} to {most:.4g} degrees, mean {mean:.4g}")
    else:
        options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
        dataset = DriveDataset(args.clips, options)
        print(f"{len(dataset)} frames")
        batches = BatchSource(dataset, args.batch, args.workers, shuffle=args.command == "train")
        {"preview": preview, "train": train, "evaluate": evaluate}[args.command](args, batches)
        if args.tally:
            print(f"each frame was used from {min(dataset.tally())} to {max(dataset.tally())} times")


if __name__ == "__main__":
    main()
