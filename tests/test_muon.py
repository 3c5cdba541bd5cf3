import copy

import pytest
import torch

from pointmatch.methods.muon import RATE, Muon, orthogonalised


@pytest.mark.parametrize("shape", [(432, 16), (64, 64), (8, 32)])
def test_the_singular_values_become_alike_and_the_vectors_stay(shape):
    generator = torch.Generator().manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape, generator=generator), full_matrices=False)
    found = u.T @ orthogonalised(u * torch.logspace(2, 1, min(shape)) @ v) @ v.T
    assert found.diag().min() > 0.6 and found.diag().max() < 1.3
    assert (found - found.diag().diag()).abs().max() < 1e-3


def test_kernels_move_by_muon_and_the_rest_by_adamw_also_after_a_resume():
    torch.manual_seed(0)
    kernel, bias, twin = (torch.zeros(s, requires_grad=True) for s in ((27, 4, 8), 8, 8))
    muon, adamw = Muon([kernel, bias], 0.01, 0.1), torch.optim.AdamW([twin], 0.01, weight_decay=0.1)
    gradient = torch.randn_like(kernel)
    for _ in range(2):
        kernel.grad, bias.grad = gradient.clone(), torch.randn(8)
        twin.grad = bias.grad.clone()
        muon.step(), adamw.step()
        saved, muon = copy.deepcopy(muon.state_dict()), Muon([kernel, bias], 0.01, 0.1)
        muon.load_state_dict(saved)
    torch.testing.assert_close(bias, twin)
    torch.testing.assert_close(muon.state[kernel]["momentum"], 0.19 * gradient)
    step = -RATE * 0.01 * orthogonalised(gradient.flatten(0, 1)).view_as(kernel)
    torch.testing.assert_close(kernel, step * (2 - RATE * 0.001))
