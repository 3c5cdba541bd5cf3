"""Telling apart the points that share a voxel."""

from torch import Tensor, nn

from backbones.rows import take_rows

WIDTH = 16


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
        hidden = take_rows(self.of_voxel(voxels).float(), rows) + self.of_point(points)
        return self.out(hidden.relu_())
