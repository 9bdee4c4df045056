"""The residual network. It works on any board size, and its outputs are the mover's.

Komi enters after the trunk: the lead is the sum of the ownership, a learned correction and the
komi, and the win rate is a logistic function of the lead whose steepness is learned. So one more
point of komi moves the lead by exactly one point, for any komi and handicap.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kosumi.engine.network.planes import OWN_RECENCY, PLANES
from kosumi.learner.network.winograd import convolve

MOVES_AHEAD = 3
_HEAD_WIDTH = 32
_STEM_PLANES = PLANES + 6
# Professionals' openings are all close, so from them alone a point would come to mean almost
# nothing, and a handicap game would look even.
_LEAST_STEEPNESS = 0.09


class Convolution(nn.Module):
    """3x3 with batch normalisation. The kernel is kept as a matrix, as Muon needs it."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.matrix = nn.Parameter(nn.init.orthogonal_(torch.empty(outputs, 9 * inputs)))
        self.norm = nn.BatchNorm2d(outputs, momentum=0.02)
        nn.init.constant_(self.norm.weight, gain)

    def kernel(self) -> Tensor:
        return self.matrix.view(len(self.matrix), 3, 3, -1).permute(0, 3, 1, 2)

    def forward(self, board: Tensor) -> Tensor:
        if board.is_cpu and not torch.is_autocast_enabled("cpu"):
            convolved = convolve(board, self.kernel())
        else:
            convolved = functional.conv2d(board, self.kernel(), padding=1)
        normalised: Tensor = self.norm(convolved)
        return normalised


class Block(nn.Module):
    """A residual block. With `pools`, the whole board's mean shifts each channel, as in KataGo."""

    def __init__(self, width: int, pools: bool) -> None:
        super().__init__()
        self.first = Convolution(width, width)
        self.second = Convolution(width, width, gain=0.4)
        self.pool = nn.Conv2d(width, width, 1) if pools else None

    def forward(self, board: Tensor) -> Tensor:
        inner = self.first(board)
        if self.pool is not None:
            inner = inner + self.pool(functional.adaptive_avg_pool2d(board, 1))
        return functional.relu(board + self.second(functional.relu(inner)))


class Network(nn.Module):
    def __init__(self, blocks: int, width: int) -> None:
        super().__init__()
        self.stem = Convolution(_STEM_PLANES, width)
        self.blocks = nn.Sequential(*(Block(width, pools=i % 3 == 2) for i in range(blocks)))
        self.head = nn.Conv2d(width, 2 * _HEAD_WIDTH, 1)
        self.point_outputs = nn.Linear(2 * _HEAD_WIDTH, MOVES_AHEAD + 1)
        self.board_outputs = nn.Sequential(
            nn.Linear(2 * _HEAD_WIDTH + 1, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, 3)
        )
        nn.init.zeros_(self.point_outputs.weight)
        nn.init.zeros_(self.point_outputs.bias)

    def forward(self, planes: Tensor, komi: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From planes[batch, row, column, plane] and the komi that the mover receives:

        logits of the next moves [batch, ahead, point or pass], the logit of winning, the lead, and
        ownership [batch, point] before its tanh.
        """
        board = self.blocks(functional.relu(self.stem(_sharpened(planes).permute(0, 3, 1, 2))))
        return self.heads(self.head(board).permute(0, 2, 3, 1), komi)

    def heads(self, mixed: Tensor, komi: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From the output of `head`, as [batch, row, column, channel]."""
        hidden = functional.relu(mixed).flatten(1, 2).float()
        # A lead is the sum of hundreds of small terms, too fine for half precision.
        with torch.autocast(mixed.device.type, enabled=False):
            points = self.point_outputs(hidden)
            ownership = points[:, :, MOVES_AHEAD]
            area = torch.ones_like(ownership).sum(1, keepdim=True) / 361
            whole = self.board_outputs(torch.cat([hidden.mean(1), area], 1))
            passing = whole[:, :1, None].expand(-1, MOVES_AHEAD, 1) - 3
            policy = torch.cat([points[:, :, :MOVES_AHEAD].transpose(1, 2), passing], 2)
            lead = torch.tanh(ownership).sum(1) + 5 * whole[:, 1] + komi
            win = lead * (_LEAST_STEEPNESS + 0.2 * functional.softplus(whole[:, 2]))
        return policy, win, lead, ownership


def _sharpened(planes: Tensor) -> Tensor:
    """Add steep powers of the recency planes: 1 and 0.82 hardly tell the last move from the
    opponent's one before, and a short training run spends long on learning to."""
    power = planes[..., OWN_RECENCY : OWN_RECENCY + 2]
    extra = []
    for squarings in range(1, 5):
        power = power * power
        if squarings > 1:
            extra.append(power)
    return torch.cat([planes, *extra], 3)
