"""VideoMAE's ViT-B (Tong et al., 2022), from Hugging Face's transformers."""

import math

import transformers
from jaxtyping import Float
from torch import Tensor, nn

from fourA.recognition.models.published import fill, read_published, renamed
from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.streams.pixels import Pixels
from fourA.recognition.streams.thumbnails import Thumbnails
from skeletal.errors import naming

_HEADS = _DEPTH = 12
_RENAMES = {
    # MMAction2's names.
    r"^backbone\.patch_embed\.": "videomae.embeddings.patch_embeddings.",
    r"^backbone\.blocks\.": "videomae.encoder.layer.",
    r"^backbone\.": "",
    r"^cls_head\.fc_cls": "classifier",
    r"\.norm1\.": ".layernorm_before.",
    r"\.norm2\.": ".layernorm_after.",
    r"\.attn\.proj\.": ".attention.output.dense.",
    r"\.attn\.": ".attention.attention.",
    r"\.mlp\.layers\.0\.0\.": ".intermediate.dense.",
    r"\.mlp\.layers\.1\.": ".output.dense.",
}
_BIASES = {r"\.q_bias": ".query.bias", r"\.v_bias": ".value.bias"}
_PRETRAINING = ("decoder.", "encoder_to_decoder.", "mask_token", "videomae.layernorm.")


class VideoMae(nn.Module):
    """The mean of its tokens, normalised, and a linear layer."""

    def __init__(self, classes: int, shape: Shape, shrink: int = 1) -> None:
        super().__init__()
        heads = math.ceil(_HEADS / shrink)
        config = transformers.VideoMAEConfig(
            image_size=shape[2],
            patch_size=16 if shrink == 1 else 8,
            num_frames=shape[1],
            hidden_size=64 * heads,
            intermediate_size=256 * heads,
            num_attention_heads=heads,
            num_hidden_layers=math.ceil(_DEPTH / shrink),
            layer_norm_eps=1e-6,
        )
        self.videomae = transformers.VideoMAEModel(config)
        self.fc_norm, self.classifier = nn.LayerNorm(64 * heads, 1e-6), nn.Linear(64 * heads, classes)

    def forward(self, clips: Float[Tensor, "clips 3 t h w"]) -> Float[Tensor, "clips classes"]:
        tokens = self.videomae(clips.transpose(1, 2)).last_hidden_state
        return self.classifier(self.fc_norm(tokens.mean(dim=1)))


def _load(network: nn.Module, source: str) -> None:
    tensors, own = renamed(read_published(source)[0], _RENAMES), network.state_dict()
    tensors.pop("pos_embed", None)  # Fixed sines, for the frames and size that the file was trained on.
    for name in [name for name in tensors if name.endswith(".qkv.weight")]:
        parts = zip(("query", "key", "value"), tensors.pop(name).tensor_split(3), strict=True)
        tensors |= {name.replace("qkv", part): weight for part, weight in parts}
    if "mask_token" in tensors:
        tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith(_PRETRAINING)}
        tensors |= {name: own[name] for name in own if name.startswith("fc_norm.")}
    # Releases of transformers differ in how they name these.
    if not any(name.endswith(".q_bias") for name in own):
        tensors = renamed(tensors, _BIASES)
    with naming(source):
        fill(network, tensors, "videomae")


SPEC = Spec(
    stream=Pixels(size=224),
    small=Thumbnails(size=32),
    frames=16,
    sampling="uniform",
    build=VideoMae,
    schedule=Schedule(learning_rate=5e-5, batch=8, epochs=75, label_smoothing=0.1),
    load_published=_load,
)
