"""SigLIP's image tower as it is converted for the CPU: with fewer tokens, and fit for 8 bits.

Each layer merges the most alike tokens (Bolya et al., "Token Merging: Your ViT But Faster", 2023).
That saves a fifth of the products on any processor, while 8 bits gain nothing on some.
"""

from typing import Any

import torch

# Of the tokens, over all layers. More than this turns a vector further than 8 bits do.
_MERGED_SHARE = 0.43


class MergingTower(torch.nn.Module):  # type: ignore[misc]
    """For one picture at a time."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder = model.vision_model
        self.eval()

    def forward(self, inputs: torch.Tensor) -> Any:
        layers, head = self.encoder.encoder.layers, self.encoder.head
        patches = self.encoder.embeddings.num_patches
        step = int(_MERGED_SHARE * patches / len(layers))
        tokens = self.encoder.embeddings(inputs)[0]
        # How many patches each token stands for. It is attended to as often.
        sizes = torch.ones(patches)
        for layer in layers:
            attended, keys = _attend(layer.self_attn, layer.layer_norm1(tokens), sizes)
            tokens = tokens + attended
            tokens, sizes = _merge(tokens, sizes, keys, step)
            [hidden] = _project(layer.layer_norm2(tokens), layer.mlp.fc1)
            tokens = tokens + _project(layer.mlp.activation_fn(hidden), layer.mlp.fc2)[0]
        tokens = self.encoder.post_layernorm(tokens)[None]
        pooled = head.attention(head.probe, tokens, tokens, attn_mask=sizes.log()[None])[0]
        return (pooled + head.mlp(head.layernorm(pooled)))[:, 0]


def _project(tokens: torch.Tensor, *layers: Any) -> list[torch.Tensor]:
    """In 8 bits all tokens share one scale, and a few huge ones would leave the rest no levels."""
    scales = tokens.abs().amax(dim=1, keepdim=True) + 1e-6
    even = tokens / scales
    return [even @ layer.weight.T * scales + layer.bias for layer in layers]


def _attend(attention: Any, tokens: torch.Tensor, sizes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """What attention adds to each token, and each token's key."""
    projected = _project(tokens, attention.q_proj, attention.k_proj, attention.v_proj)
    queries, keys, values = (
        part.reshape(-1, attention.num_heads, attention.head_dim).transpose(0, 1) for part in projected
    )
    weights = torch.softmax(queries @ keys.transpose(1, 2) * attention.scale + sizes.log(), dim=-1)
    return _project((weights @ values).transpose(0, 1).flatten(1), attention.out_proj)[0], projected[1]


def _merge(
    tokens: torch.Tensor, sizes: torch.Tensor, keys: torch.Tensor, count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each of the `count` even tokens that are most like an odd one is averaged into it."""
    units = torch.nn.functional.normalize(keys, dim=1)
    likeness, partners = (units[::2] @ units[1::2].T).max(dim=1)
    order = likeness.argsort(descending=True)
    merged, kept = order[:count], order[count:]
    sums = torch.cat((tokens * sizes[:, None], sizes[:, None]), dim=1)
    even, odd = sums[::2], sums[1::2]
    takes = (torch.arange(odd.shape[0])[:, None] == partners[merged]).float()
    sums = torch.cat((even[kept], odd + takes @ even[merged]))
    return sums[:, :-1] / sums[:, -1:], sums[:, -1]
