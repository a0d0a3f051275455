"""watch() stays silent on real networks. `pip install -e '.[networks]'` adds the other libraries."""

import pytest
import torch
from memclinic import watch

pytestmark = pytest.mark.filterwarnings("error::memclinic.DiscardedResultWarning")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.needs("gpu"))]
SMALL = {"num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 2, "vocab_size": 99}


def train_and_infer(model, loss, infer):
    before = [parameter.clone() for parameter in model.parameters()]
    optimizers = [
        torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9),
        torch.optim.AdamW(model.parameters(), foreach=True),
        torch.optim.Adam(model.parameters(), fused=True),
    ]
    with watch():
        for optimizer in optimizers:
            optimizer.zero_grad()
            loss().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        model.load_state_dict(model.state_dict())
        model.eval()
        with torch.inference_mode():
            infer()
    assert not all(map(torch.equal, before, model.parameters()))


@pytest.mark.parametrize("device", DEVICES)
def test_torch_nn(device):
    layers = [
        torch.nn.Embedding(9, 8, max_norm=1),
        torch.nn.TransformerEncoderLayer(8, 2, 16),
        torch.nn.LSTM(8, 4),
    ]
    model, tokens = torch.nn.Sequential(*layers).to(device), torch.randint(9, (5, 3), device=device)
    train_and_infer(model, lambda: model(tokens)[0].sum(), lambda: model(tokens))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["resnet18", "mobilenetv3_small_050", "convnext_atto", "test_vit"])
def test_timm(name, device):
    model = pytest.importorskip("timm").create_model(name).to(device)
    images = torch.rand(2, 3, 160, 160, device=device)
    train_and_infer(model, lambda: model(images).square().mean(), lambda: model(images))


@pytest.mark.parametrize("device", DEVICES)
def test_torchvision_detector(device):
    build = pytest.importorskip(
        "torchvision.models.detection"
    ).fasterrcnn_mobilenet_v3_large_320_fpn
    model, images = (
        build(weights_backbone=None, num_classes=3).to(device),
        [torch.rand(3, 90, 120, device=device)],
    )
    truth = [
        {
            "boxes": torch.tensor([[5.0, 5, 60, 70]], device=device),
            "labels": torch.tensor([1], device=device),
        }
    ]
    train_and_infer(model, lambda: sum(model(images, truth).values()), lambda: model(images))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_transformers(name, device):
    transformers = pytest.importorskip("transformers")
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(name, **SMALL)
    ).to(device)
    tokens = torch.randint(99, (2, 7), device=device)
    options = {"max_new_tokens": 4, "num_beams": 2, "repetition_penalty": 1.3, "pad_token_id": 0}
    train_and_infer(
        model, lambda: model(tokens, labels=tokens).loss, lambda: model.generate(tokens, **options)
    )
