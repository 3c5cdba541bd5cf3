"""Telling apart the points that share a voxel."""

from torch import Tensor, nn

from backbones.rows import joined, take_rows

WIDTH = 16
_CACHED = 16_384  # points whose hidden values stay in a CPU's cache


class PointHead(nn.Module):
    """What a point's own features add to its voxel's logits: a few centimetres make grass."""

    def __init__(self, voxel_channels: int, point_channels: int, classes: int) -> None:
        super().__init__()
        self.of_voxel = nn.Linear(voxel_channels, WIDTH)
        self.of_point = nn.Linear(point_channels, WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, classes, bias=False)

    def forward(
        self,
        voxels: Tensor,  # (V, voxel_channels)
        points: Tensor,  # (N, point_channels)
        rows: Tensor,  # (N,) the voxel of each point
    ) -> Tensor:  # (N, C)
        of_voxels = self.of_voxel(voxels).float()
        size = _CACHED if rows.is_cpu and not self.training else max(len(rows), 1)
        parts = zip(points.split(size), rows.split(size), strict=True)
        hidden = (take_rows(of_voxels, own) + self.of_point(part) for part, own in parts)
        return joined([self.out(each.relu_()) for each in hidden])
